"""Let agents drive the sandbox through unseen tasks. A wrong action ends a task. All of it is synthetic."""

import argparse
from collections import Counter

import focusgui
from focusgui.system.progress import track


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapters", nargs="+", help="folders that train wrote, all on one backbone")
    parser.add_argument("--tasks", type=int, default=100)
    args = parser.parse_args()
    engine = focusgui.Agent.from_pretrained(args.adapters[0]).engine
    agents = {name: focusgui.Agent.from_pretrained(name, engine) for name in args.adapters}
    agents["frozen"] = focusgui.Agent(engine)
    finished, outcomes = Counter[str](), {name: Counter[str]() for name in agents}
    for number in track(range(args.tasks), "Tasks"):
        phone = focusgui.Sandbox(f"0-{number:04d}", "test")  # the tasks of the accuracy benchmark
        for name, agent in agents.items():
            outcomes[name][focusgui.run(None, agent, phone).outcome.label] += 1
            finished[name] += phone.succeeded
    for name in agents:
        print(f"{name}: finished {finished[name]} of {args.tasks}; {dict(outcomes[name])}")


if __name__ == "__main__":
    main()
