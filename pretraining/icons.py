"""Teach the common icons, from sheets of them as the screen reader sees them."""

import io
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from string import ascii_letters, digits

import numpy as np
import torch
from PIL import Image
from playwright.sync_api import Page
from torch.nn import functional as F

from focusgui.methods.focus.features import look
from focusgui.methods.focus.icons import KINDS, NAMES, Icons
from focusgui.senses.meaning import phrases
from focusgui.senses.screen import STAMP, Kind, read_screen
from pretraining.kit import STYLES, icon_files
from pretraining.wording import DEEDS, Words

CELL, SIDE = 72, 12  # pixels, and cells along a sheet
DRAWINGS, OTHERS = 6, 1500  # of each icon; and of shapes that mean nothing to us
UPDATES = 3000


def stamps(page: Page, modules: Path) -> Iterator[tuple[np.ndarray, int]]:
    """Each with its kind's number."""
    rng, folders = Words("icons"), [modules / own for own in STYLES["icons"]]
    known = {
        path: kind for kind, deed in enumerate(DEEDS) for own in folders for path in icon_files(own, deed)
    }
    stems = {word for path in known for word in path.stem.replace("_", "-").split("-")} - {"fill", "circle"}
    others = [
        path
        for own in folders
        for path in sorted(own.glob("*.svg"))
        if not any(stem in path.stem for stem in stems if len(stem) > 2)
    ]
    shapes = [(path.read_text(), kind) for path, kind in known.items()] * DRAWINGS
    shapes += [(path.read_text(), KINDS) for path in rng.sample(others, OTHERS)]
    boxes = (f"<input type={kind} {state}>" for kind in ("checkbox", "radio") for state in ("", "checked"))
    shapes += [
        (own, KINDS)
        for own in [*boxes] * 20 + [*ascii_letters.replace("x", "").replace("X", ""), *digits] * 2
    ]
    rng.shuffle(shapes)
    page.set_viewport_size({"width": CELL * SIDE, "height": CELL * SIDE})
    for sheet in batched(shapes, SIDE**2, strict=False):
        size = rng.uniform(13, 30)
        cells = (
            f'<div style="font-size: {size * rng.uniform(0.9, 1.2):.1f}px">{own}</div>' for own, _ in sheet
        )
        page.set_content(f"""<style>svg {{ width: 1em; height: 1em }} svg:not([fill]) {{ fill: currentColor }}
            div {{ display: grid; place-items: center }}
            body {{ margin: 0; display: grid; grid: repeat({SIDE}, {CELL}px) / repeat({SIDE}, {CELL}px) }}
            </style><body style="color: {rng.choice(["#000", "#555", "#26a"])}">{"".join(cells)}""")
        screen = read_screen(Image.open(io.BytesIO(page.screenshot(type="jpeg", quality=92))))
        cells_of = [
            int((own.box[1] + own.box[3]) // (2 * CELL) * SIDE + (own.box[0] + own.box[2]) // (2 * CELL))
            for own in screen.elements
        ]
        for element, cell, own in zip(screen.elements, cells_of, look(screen.looks), strict=True):
            if element.kind != Kind.FRAME and cell < len(sheet):
                yield own[: STAMP**2], sheet[cell][1]


def trained(examples: list[tuple[np.ndarray, int]]) -> Icons:
    torch.manual_seed(0)
    shapes, kinds = (torch.tensor(np.array(own)) for own in zip(*examples, strict=True))
    icons = Icons()
    for kind, deed in enumerate(DEEDS.values()):
        names = dict.fromkeys(
            f"{deed['labels'].split('|')[0]}|{deed['called']}|{deed['labels']}".lower().split("|")
        )
        icons.names[kind, : min(NAMES, len(names))] = torch.tensor(phrases(list(names)[:NAMES]))
    optimiser = torch.optim.AdamW(icons.kinds.requires_grad_().parameters(), weight_decay=0.05)
    for rate in np.linspace(4e-3, 0, UPDATES):
        optimiser.param_groups[0]["lr"], rows = rate, torch.randint(len(kinds), [128])
        # Other sets draw the same thing a little wider, further over, or with a thicker line.
        warp = torch.eye(2, 3) + 0.06 * torch.randn(len(rows), 2, 3)
        own = shapes[rows].view(-1, 1, STAMP, STAMP)
        own = F.grid_sample(
            own, F.affine_grid(warp, [*own.shape], False), padding_mode="border", align_corners=False
        )
        own = torch.where(torch.rand(len(rows), 1) < 0.3, shapes[rows], own.flatten(1))
        own = F.normalize(own - own.mean(1, keepdim=True) + 0.02 * torch.randn_like(own))
        F.cross_entropy(icons.kinds(own), kinds[rows]).backward()
        optimiser.step()
        optimiser.zero_grad()
    return icons.requires_grad_(False)
