import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest

from prunery.exports.captions import branch_caption, outcome, percent
from prunery.exports.dot import dot_source
from prunery.exports.svg import Drawings, draw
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


def test_captions_name_the_levels_that_can_still_arrive():
    colour = trees.feature("colour", "category", ["blue", "green", "red", "tan"], had_missing=True)
    rules = Rules(trees.frozen([colour], {0: (0, [0], True), 2: (0, [2], False)}))
    captions = [branch_caption(rules, node, 40) for node in range(1, 5)]
    assert captions == ["blue or missing", "green, red, tan", "red", "green, tan"]


def test_long_level_lists_are_counted():
    town = trees.feature("town", "category", [f"town {i}" for i in range(500)])
    rules = Rules(trees.frozen([town], {0: (0, list(range(9)), False)}))
    assert branch_caption(rules, 1, 24) == "town 0, town 1 +7 more"
    assert branch_caption(rules, 2, 24) == "not town 0 +8 more"


def test_rounding_hides_no_difference():
    model = trees.frozen([trees.feature("x")], {0: (0, 1.0, False)}, classes=None)
    model.nodes.value[:] = [[1e9 + 0.5], [1e9], [1e9 + 1]]
    assert outcome(model, 1) != outcome(model, 2)
    assert [percent(x) for x in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
