import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from skinlab.errors import UserError
from skinlab.workflows.overrides import expanded, repaired


def values(override, sweep=False):
    jobs = expanded([repaired(override, sweep)], sweep)
    return [OverridesParser.create().parse_override(text).value() for (text,) in jobs]


@given(st.sampled_from(["data.root", "split.from", "split.duplicates"]), st.text("a1 é,=()[]{}'\"\\:/#*", max_size=12))
def test_a_path_arrives_as_the_shell_passed_it(key, name):
    assert values(f"{key}=./{name}") == [f"./{name}"]


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("split.held_out=007", "007"),
        ("data.sheet=2024_01", "2024_01"),
        ("split.held_out=St Mary's", "St Mary's"),
        ("split.held_out=[007, St Mary's]", ["007", "St Mary's"]),
        ("split.held_out=['a,b',c]", ["a,b", "c"]),
        ("split.date_format=%B %d, %Y", "%B %d, %Y"),
        ("split.test_set=Fotos (2024)/año", "Fotos (2024)/año"),
        ("split.test_set={option:isic2017,limit:50}", {"option": "isic2017", "limit": 50}),
        ("data.sets=[ham10000,{root:'año'}]", ["ham10000", {"root": "año"}]),
    ],
)
def test_names_stay_text(override, value):
    assert values(override) == [value]


@pytest.mark.parametrize("override", ["+data.synonyms.site.Rücken=torso", "data.labels={Nävus: benign}"])
def test_a_key_that_hydra_cannot_take_points_to_a_config(override):
    with pytest.raises(UserError, match=r"only ASCII keys.*skinlab init"):
        values(override)


def test_names_and_lists_of_them_can_be_swept():
    assert values("split.held_out=Graz,São Paulo,007", sweep=True) == ["Graz", "São Paulo", "007"]
    assert values("data.sets=[a,b],[a,c]", sweep=True) == [["a", "b"], ["a", "c"]]
    with pytest.raises(UserError, match="Add -m"):
        values("split.fold=0,1")
