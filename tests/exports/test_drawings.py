import random
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest

from prunery.exports.drawing.captions import Captions
from prunery.exports.drawing.dot import dot_source
from prunery.exports.drawing.lettering import abbreviations
from prunery.exports.drawing.svg import Drawings, draw
from prunery.model.rules import Rules, leaves, show
from tests.support import trees
from tests.support.servers import program

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = trees.random_model(1, 80, trees.HOSTILE_FEATURES, classes=trees.HOSTILE, target="<b>\0")


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def cards(svg):
    """Each drawn node's left, top, right and bottom."""
    found = {}
    for group in ElementTree.fromstring(svg).findall(".//*[@data-node]"):
        box = group.find(f".//{SVG}rect")
        x, y, width, height = (float(box.get(key)) for key in ("x", "y", "width", "height"))
        found[int(group.get("data-node"))] = (x, y, x + width, y + height)
    return found


@pytest.mark.parametrize("seed", range(10))
def test_every_node_has_a_card_that_touches_no_other(seed):
    model = trees.random_model(seed, 1 + 12 * seed, classes=None if seed % 2 else ["a", "b"])
    boxes = cards(draw(model))
    assert sorted(boxes) == list(range(len(model.nodes.left)))
    for a, b in combinations(boxes.values(), 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def test_any_depth_is_drawn():
    model = trees.chain(1500)
    assert len(cards(draw(model))) == dot_source(model).count("fillcolor") == 3001


def test_folded_branches_account_for_every_leaf():
    model = trees.random_model(3, 200)
    drawings = Drawings(model)
    folded = drawings.fold(0, max_lines=10)
    svg = drawings.draw(folded=folded, link="#branch-")
    shown = cards(svg).keys() & leaves(model)
    assert len(shown) + len(folded) == 10
    assert len(shown) + sum(drawings.leaf_counts[node] for node in folded) == 200
    links = {link.get("href") for link in ElementTree.fromstring(svg).iter(f"{SVG}a")}
    assert links == {f"#branch-{node}" for node in folded}


def test_hostile_names_stay_text_in_svg():
    svg = draw(HOSTILE)
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "g", "rect", "path", "text", "title"}
    assert {"<script>alert(1)</script>", "=SUM(A1:A2)", r'"a\nb"'} <= set(texts(svg))


def test_hostile_names_stay_text_in_graphviz():
    svg = subprocess.check_output([program("dot"), "-Tsvg"], input=dot_source(HOSTILE).encode())
    assert set(map(show, trees.HOSTILE)) <= set(texts(svg))
    assert svg.count(b'class="node"') == len(HOSTILE.nodes.left)


def captions(model):
    found = Captions(model, Rules(model))
    return [" ".join(found.values(node)) for node in range(1, len(model.nodes.left))]


def test_captions_name_the_levels_that_can_still_arrive():
    colour = trees.feature("colour", "category", ["blue", "green", "red", "tan"], had_missing=True)
    model = trees.frozen([colour], {0: (0, [0], True), 2: (0, [2], False)})
    assert captions(model) == ["blue or missing", "green, red, tan", "red", "green, tan"]


def test_levels_that_could_be_misread_are_quoted():
    town = trees.feature("town", "category", ["Paris", "Paris, Texas", "missing"], had_missing=True)
    model = trees.frozen([town], {0: (0, [0, 1], True)})
    assert captions(model) == ['Paris, "Paris, Texas" or missing', '"missing"']


@pytest.mark.parametrize(("listed", "levels"), [(12, 24), (9, 500), (491, 500), (2000, 4000)])
def test_one_side_of_a_split_names_every_level(listed, levels):
    names = [f"town{i:04}" for i in range(levels)]
    model = trees.frozen([trees.feature("t", "category", names)], {0: (0, [*range(listed)], False)})
    shorter, longer = sorted([names[:listed], names[listed:]], key=len)
    graphviz = subprocess.check_output([program("dot"), "-Tsvg"], input=dot_source(model).encode())
    for svg in (draw(model), graphviz):
        words = " ".join(filter(None, texts(svg)))
        assert set(shorter) <= set(words.replace(",", " ").split())
        assert f"the other {len(longer):,} levels" in words


@pytest.mark.parametrize("character", ["\0", "\x1b", "\x85", "\ufffe", "\uffff", "\u202e"])
def test_no_character_makes_the_svg_invalid(character):
    text = f"é{character}"
    column = trees.feature(text, "category", [text, "b"])
    model = trees.frozen([column], {0: (0, [0], False)}, classes=[text, "b"], target=text)
    assert f'"é\\u{ord(character):04x}"' in texts(draw(model))


def test_abbreviations_keep_texts_apart():
    rng, long = (
        random.Random(0),
        "How satisfied were you with the {} of the goods that you ordered?",
    )
    short = abbreviations([long.format("delivery"), long.format("packing")], 40).values()
    assert ["delivery" in text for text in short] == [True, False]
    for _ in range(200):
        names = {"".join(rng.choices("ab", [30, 1], k=rng.randint(1, 90))) for _ in range(20)}
        short = abbreviations(names, 24)
        assert len(set(short.values())) == len(names)
        assert max(map(len, short.values())) <= 30


def test_the_largest_numbers_are_drawn():
    model = trees.frozen([trees.feature("x")], {0: (0, 1.7e308, False)}, classes=None)
    model.nodes.value[:] = [[1e308], [-1.7e308], [1.7e308]]
    assert "nan" not in draw(model)
