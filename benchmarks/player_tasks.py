"""Tasks on a video player that wait for a cue. The goals' wordings are model-written."""

import calendar
from dataclasses import dataclass, field
from random import Random

from focusgui.core.media import SAMPLE_RATE
from player_media import VOICE, Programme, World, mandarin, recording

# Demonstrations of each kind: about five for each cue.
KINDS = {
    "sound": 15,
    "count": 5,
    "end": 5,
    "word": 6,
    "caption": 6,
    "toast": 5,
    "button": 5,
    "cut": 5,
    "choice": 15,
    "chinese": 6,
}
RECOGNISED = 0.3  # seconds of a sound or sight that are allowed for knowing it
ORDERS = {
    "play": ("pause", "pause the video", "stop playback"),
    "mute": ("mute it", "turn off the sound"),
    "like": ("tap Like",),
}
# The last of each are for the runs alone.
FRAMES = "{order} when {cue}", "when {cue}, {order}", "{order} as soon as {cue}", "once {cue}, {order}"
SAYINGS = {
    "sound": ("you hear the {}", "the {} sounds", "the {} goes off"),
    "count": ("you hear the second {}", "the {} has sounded for the second time", "the second {} sounds"),
    "end": ("the music stops", "it goes quiet", "the music has ended"),
    "word": ('she says "{}"', "you hear the word {}", 'the speaker says "{}"'),
    "caption": ('the captions show "{}"', "the subtitles have the word {}", 'a subtitle reads "{}"'),
    "toast": ("the upload is finished", "it says that my file is uploaded", "the upload is done"),
    "cut": ("the scene changes", "it cuts to another scene", "a new scene begins"),
}
SKIPS = (
    "Skip the ad when you can",
    "Get past the advert as soon as it lets you",
    "Skip the advert once you are able to",
)
CHOICES = (
    "Pause if you hear the {}, scroll down if it is the {}, and press Escape on the {}",
    "On the {} pause, on the {} scroll down, and on the {} hit Escape",
    "If the {} sounds pause it, if the {} sounds scroll down, and if the {} sounds press Escape",
)
CHINESE_ORDERS = {
    "play": ("暂停", "暂停视频", "停止播放"),
    "mute": ("静音", "关掉声音"),
    "like": ("点 Like",),
}
CHINESE_FRAMES = "听到“{cue}”时{order}", "说到“{cue}”就{order}", "一听到“{cue}”这个词，就{order}"
CHINESE_WORDS = "童年 北京 大熊猫 花园 电话 朋友 图书馆 音乐 学校 火车站 春天 咖啡 医院 老师".split()
CHINESE_LINES = "今天我想谈一件事", "那时候大家都很忙", "后来情况就不同", "请大家注意听"
CHINESE_LINES += "这是一个很长的故事", "接下来再说一下"
SPOKEN = {f"digits/mon-{n}": calendar.month_name[n + 1] for n in range(12)}
SPOKEN |= {f"digits/day-{n}": calendar.day_name[n - 1] for n in range(7)}
NOUNS = (
    "harbour childhood lantern meadow whisper journey thunder village orchard letter winter mirror".split()
)
NOUNS += ["garden", "engine"]
LINES = "we talked about the {}", "nobody knew the {}", "and then the {} again", "it was only a {}"
TOASTS = "Autoplay is on", "Quality set to auto", "New comment", "Upload started", "Connection is slow"


@dataclass
class Task:
    goal: str
    programme: Programme
    deed: str  # as the page logs it
    begins: float  # seconds into the video
    known: float  # from when it can be recognised
    captions: list[tuple[float, float, str]] = field(default_factory=list)
    toasts: list[tuple[float, float, str]] = field(default_factory=list)
    buttons: list[tuple[float, float, str]] = field(default_factory=list)


def make(world: World, kind: str, number: int, taught: bool, at: float | None = None) -> Task:
    """Whatever its kind, a task has other sounds, and may have captions and toasts."""
    rng = Random(f"{world.theme} {kind} {number} {taught}")
    at, names = at or rng.uniform(5, 8), list(world.cues)
    programme = Programme(rng, world.taught if taught else world.tried, at + 6)
    task = Task("", programme, rng.choice(list(ORDERS)), at, at + RECOGNISED)
    awaited = {"sound": [names[number % 3]], "count": [names[3]], "choice": names[:3]}.get(kind, [])
    name = awaited[number % len(awaited)] if awaited else ""
    files = {world.sounds[world.cues[own]].read_bytes() for own in awaited}
    others = [path for path in world.sounds.values() if path.read_bytes() not in files]
    others = [path for path in others if len(recording(path)) < 2 * SAMPLE_RATE]
    before = [at - rng.uniform(2.6, 3.2) - 3 * gap for gap in range(int((at - 1) / 3))]
    programme.sounds = [(when, recording(rng.choice(others))) for when in before if when > 0]
    nouns = NOUNS[int(not taught) :: 2]
    noun = nouns.pop(number % len(nouns))
    if kind == "caption" or rng.random() < 0.3:
        starts = [at + 1.6 * step for step in range(-int(at / 1.6), 3)]
        task.captions = [
            (t, t + 1.5, rng.choice(LINES).format(noun if t == at else rng.choice(nouns))) for t in starts
        ]
    if kind == "toast" or rng.random() < 0.3:
        task.toasts = [(when, when + 0.9, rng.choice(TOASTS)) for when in before]

    if name:
        cue = recording(world.sounds[world.cues[name]])
        programme.sounds += [(at, cue)] + [(at - rng.uniform(2.2, 4), cue)] * (kind == "count")
    elif kind == "word":
        files = list(SPOKEN)[int(not taught) :: 2]
        file, other = files[number % len(files)], files[(number + 3) % len(files)]
        name, word = SPOKEN[file], recording(VOICE / f"{file}.wav")
        programme.words = [(at - 3, recording(VOICE / f"{other}.wav")), (at, word)]
        task.known = at + len(word) / SAMPLE_RATE
    elif kind == "chinese":
        words, reader = CHINESE_WORDS[int(not taught) :: 2], programme.backdrop.reader
        name, other = (words[(number + step) % len(words)] for step in (0, 3))
        programme.sentences = [mandarin(line, reader) for line in CHINESE_LINES]
        programme.words = [(at - 3, mandarin(other, reader)), (at, word := mandarin(name, reader))]
        task.known = at + len(word) / SAMPLE_RATE
    elif kind == "caption":
        name = noun
    elif kind == "toast":
        task.toasts.append((at, at + 0.9, "Upload complete"))
    elif kind == "button":
        counting = [(at - left, at - left + 1, f"Video in {left}") for left in range(1, 5)]
        task.buttons, task.deed = [*counting, (at, at + 99, "Skip ad")], "skip"
    elif kind == "cut":
        programme.cut = at
    else:
        programme.hush = at

    def pick(wordings: tuple[str, ...]) -> str:
        return rng.choice(wordings[:-1] if taught else wordings)

    if kind == "choice":
        goal, task.deed = pick(CHOICES).format(*awaited), ("play", "scroll", "Escape")[number % 3]
    elif kind == "button":
        goal = pick(SKIPS)
    elif kind == "chinese":
        goal = pick(CHINESE_FRAMES).format(order=rng.choice(CHINESE_ORDERS[task.deed]), cue=name)
    else:
        goal = pick(FRAMES).format(order=rng.choice(ORDERS[task.deed]), cue=pick(SAYINGS[kind]).format(name))
    task.goal = goal[0].upper() + goal[1:]
    return task
