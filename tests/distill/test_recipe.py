import pytest

from edge_aac.distill.recipe import BUNDLED, read_recipe
from edge_aac.errors import EdgeAacError


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lessons =", "lesons =", "data.lesons"),
        ('"fp16"', '"fp8"', "levels"),
        ("[24, 2, 1]", "[24, 1, 1]", "time strides"),
        ("heads = 2", "heads = 5", "must divide width"),
        ("students.smoke", 'students."../smoke"', "pattern"),
        ("[data]", "[data", "line 5"),
    ],
)
def test_a_slip_is_named(tmp_path, old, new, cause):
    path = tmp_path / "recipe.toml"
    path.write_text((BUNDLED / "smoke.toml").read_text().replace(old, new))
    with pytest.raises(EdgeAacError, match=cause):
        read_recipe(str(path))


def test_an_unknown_name_lists_the_bundled_recipes():
    with pytest.raises(EdgeAacError, match="smoke, sounds"):
        read_recipe("macs")
