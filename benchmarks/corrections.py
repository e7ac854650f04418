"""On Django's admin: do corrections of the agent's failures teach more than as many random demonstrations?

Both arms start from the same demonstrations, and draw from the same new tasks in the training wordings.
A script plays the teacher. It corrects a failed task by doing all of it again, which stands for the steps
that the agent had right and a take-over at its first mistake. Success is on the wordings of `--split`.
"""

import argparse
import json
from pathlib import Path
from random import Random

import focusgui
from admin_live import WORDINGS, Key, Site, demonstrations, keys, run_tasks
from demonstrator import served
from focusgui.datasets import writer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="demonstrations are kept here, and shared between seeds")
    parser.add_argument("--split", choices=list(WORDINGS)[1:], required=True)
    parser.add_argument("--first", type=int, default=3, help="demonstrations of each task to start from")
    parser.add_argument("--tries", type=int, default=3, help="of each task, in a round")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--episodes", type=int, default=4, help="unseen goals of each task")
    parser.add_argument("--kinds", type=int, default=10, help="how many of the ten tasks")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--size", type=int, nargs=2, default=[1280, 800])
    args = parser.parse_args()
    size, engine = tuple(args.size), None

    def tasks(split: str, start: int, count: int) -> list[Key]:
        return keys(split, range(start, start + count))[: args.kinds * count]

    def demonstrated(key: Key) -> list:
        if not (folder := args.out / "{}x{}".format(*size) / "-".join(map(str, key))).exists():
            with focusgui.Browser(url, viewport=size) as browser:
                writer.write(folder, demonstrations(browser, url, [key]))
        return focusgui.load_episodes(folder)

    def trained(taught: list[Key], seed: int) -> focusgui.Agent:
        nonlocal engine
        agent = focusgui.train([e for key in taught for e in demonstrated(key)], engine, seed=seed)
        engine = agent.engine
        return agent

    def failed(agent: focusgui.Agent, given: list[Key]) -> list[Key]:
        results = run_tasks(agent, url, given, size)
        return [key for key, result in zip(given, results, strict=True) if result.verdict != "passed"]

    with served(Site()) as site:
        url, first, unseen = (
            f"{site}admin/",
            tasks("train", 0, args.first),
            tasks(args.split, 0, args.episodes),
        )
        for seed in args.seeds:
            rng, corrected, random = Random(seed), list(first), list(first)
            agents = {"start": (agent := trained(first, seed))}
            for number in range(args.rounds):
                pool = tasks("train", args.first + number * args.tries, args.tries)
                corrected += (wrong := failed(agent, pool))
                random += rng.sample(pool, len(wrong))
                agent = trained(corrected, seed)
            agents |= {"corrected": agent, "random": trained(random, seed)}
            finished = {name: len(unseen) - len(failed(own, unseen)) for name, own in agents.items()}
            counts = {
                "seed": seed,
                "first": len(first),
                "added": len(random) - len(first),
                "goals": len(unseen),
            }
            print(json.dumps(counts | finished), flush=True)


if __name__ == "__main__":
    main()
