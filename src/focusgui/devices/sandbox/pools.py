"""Three pools of labels, layouts and voices that share nothing, so that tests can be truly unseen."""

from dataclasses import dataclass

from focusgui.core.choices import PoolName

_NOUNS = """
account address airport alarm album answer archive article artist autumn backup badge balance balcony
banking basket battery beach bedroom bicycle birthday blanket booking border bottle breakfast bridge browser
budget building business button cabin calendar camera camping candle canvas capital career carpet castle
category channel chapter charity chimney cinema circle classroom climate clothing coffee college comedy
comment community company compass computer concert contact contract cooking costume cottage country coupon
courage credit culture curtain customer dancing database deadline delivery dentist desert design diamond
dinner direction discount display distance doctor document download drawing driver economy editor education
election energy engine entrance envelope equipment evening event exercise expense factory family farmer
fashion feedback festival finance fitness flight flower folder football forest fountain freedom friend
furniture future gallery garage garden gateway glasses grammar grocery guitar hammer harbor headline health
helmet highway history hobby holiday homework hospital hotel housing income industry insurance internet
interview invoice island jacket journal journey jungle keyboard kingdom kitchen ladder language laptop laundry
lecture lesson letter library license lighting location luggage machine magazine mailbox manager market
material medicine meeting member memory message method midnight mirror mission moment money monitor morning
mountain movie museum music nature network newspaper notebook number ocean office opinion orchestra package
painting palace paper parent parking partner passport password pattern payment pencil people perfume person
pharmacy photo piano picnic picture pillow planet platform player pocket podcast poetry police policy
postcard power present printer privacy problem product profile program project property purchase puzzle
quality question radio railway rainbow reading receipt recipe record region reminder report research
restaurant result review reward river rocket routine running safety salary sandwich satellite schedule school
science season secret security service shadow shelter shipping shopping signal singer skating soccer society
software speaker sport stadium station storage story strategy street student studio subject subway summer
sunset supper support surface survey sweater swimming system table taxi teacher telephone temple tennis
theater thunder ticket timer tourist tower traffic training transfer travel treasure tunnel tutorial umbrella
uniform universe update vacation valley vehicle version victory video village violin visitor volume voyage
waiter wallet warehouse water weather website wedding weekend welcome window winter wisdom wonder workout
workshop writing yoga
""".split()
_ADJECTIVES = """
active annual basic bright classic daily digital early easy extra famous fast fresh general global happy
hidden large latest little local main modern monthly my national new next old open personal popular private
public quick recent saved shared simple small smart social special top weekly
""".split()
_CATEGORIES = {
    "fruit": "apple banana cherry grape lemon mango peach pear melon plum".split(),
    "animal": "tiger rabbit horse monkey elephant dog cat lion zebra sheep".split(),
    "country": "france japan brazil canada egypt india italy mexico spain germany".split(),
}


@dataclass(frozen=True)
class Pool:
    nouns: list[str]
    adjectives: list[str]
    categories: dict[str, list[str]]
    layouts: list[str]
    voices: list[str]  # espeak-ng's names


def _pool(fifths: set[int], layouts: str, voices: str) -> Pool:
    def share(words: list[str]) -> list[str]:
        return [word for index, word in enumerate(words) if index % 5 in fifths]

    categories = {name: share(words) for name, words in _CATEGORIES.items()}
    return Pool(share(_NOUNS), share(_ADJECTIVES), categories, layouts.split(), voices.split())


POOLS: dict[PoolName, Pool] = {
    "train": _pool(
        {0, 2, 4}, "rows details icons buttons links", "en-us en-us+m1 en-us+m3 en-us+f2 en-us+f5 en+m2 en+f1"
    ),
    "dev": _pool({1}, "cards form", "en-us+m4 en-us+f3 en+m6"),
    "test": _pool({3}, "chips table", "en-us+m7 en-us+f4 en-gb-x-rp+m5"),
}
