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


@pytest.mark.parametrize("name", sorted(path.stem for path in BUNDLED.glob("*.toml")))
def test_every_bundled_recipe_makes_an_int8_student(name):
    students = read_recipe(name).students.values()
    assert students and all("int8" in plan.levels for plan in students)
    for start in filter(None, (plan.start_from for plan in students)):
        assert (BUNDLED.parent / "students" / start / "student.json").is_file()


@pytest.mark.parametrize(
    ("recipe", "old", "new"),
    [("fine-tune", 'start_from = "base"', ""), ("smoke", "levels =", 'start_from = "a"\nlevels =')],
)
def test_a_student_has_a_shape_or_a_start(tmp_path, recipe, old, new):
    path = tmp_path / "recipe.toml"
    path.write_text((BUNDLED / f"{recipe}.toml").read_text().replace(old, new))
    with pytest.raises(EdgeAacError, match="either shape or start_from"):
        read_recipe(str(path))
