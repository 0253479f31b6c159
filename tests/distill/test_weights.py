import json
import shutil

import pytest

from edge_aac.distill.weights import find_student, load_student
from edge_aac.errors import EdgeAacError


@pytest.mark.parametrize(
    "damage",
    [
        lambda fields: fields["shape"].update(blocks=1),
        lambda fields: fields["shape"].update(width="wide"),
        lambda fields: fields["labels"].pop(),
        lambda fields: fields.pop("lexicon"),
    ],
)
def test_a_description_that_does_not_fit_its_weights_is_refused_in_one_line(tmp_path, damage):
    folder = shutil.copytree(find_student("nano").folder, tmp_path / "nano")
    fields = json.loads((folder / "student.json").read_text())
    damage(fields)
    (folder / "student.json").write_text(json.dumps(fields))
    with pytest.raises(EdgeAacError, match=r"^.*do not make a student: .*$"):
        load_student(folder)
