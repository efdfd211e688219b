"""Properties of the lock file's reader."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_flow import SpecError
from council_flow.spec.lock import LOCK, Pin, edited_files, lock_text, read_lock

TEXT = st.text(min_size=1, max_size=12).filter(lambda text: text.isprintable() and text.strip())
WORDS = TEXT | st.sampled_from(["1.10", "null", "~", "no", "1e3", "<<", "a: b", "-x", "#c", "*a", "{{ x }}"])
PIN = st.builds(
    Pin,
    WORDS,
    WORDS,
    st.sampled_from(["1" * 40, "0e" + "1" * 38, "f" * 64]),
    st.dictionaries(WORDS, st.sampled_from(["0" * 64, "a" * 64]), max_size=3),
)
PINS = st.dictionaries(st.sampled_from(["a", "1", "null", "no", "b-c"]), PIN, max_size=3)


def save(project, text):
    (project / LOCK).parent.mkdir(parents=True, exist_ok=True)
    (project / LOCK).write_bytes(text.encode())


@settings(max_examples=60)
@given(pins=PINS, ending=st.sampled_from(["\n", "\r\n"]), mark=st.sampled_from(["", "\ufeff"]))
def test_what_is_written_is_read_back_however_it_is_saved(project, pins, ending, mark):
    save(project, mark + lock_text(pins).replace("\n", ending))
    assert read_lock(project) == pins


@settings(max_examples=150)
@given(data=st.data())
def test_damage_gives_sound_pins_or_diagnostics(project, data):
    text = lock_text({"a": Pin("../a", "main", "1" * 40, {"x.yaml": "a" * 64})})
    start = data.draw(st.integers(text.index("version"), len(text)))
    patch = data.draw(st.sampled_from(["", "\n", ": ", "[", "null", "\n<<<<<<< HEAD\n", "../", "\0", "- "]))
    save(project, text[:start] + patch + text[start + data.draw(st.integers(0, 70)) :])
    with contextlib.suppress(SpecError):
        pins = read_lock(project)
        for name, pin in pins.items():
            assert name.replace("-", "").replace("_", "").isalnum()
            assert all(isinstance(each, str) for each in (pin.url, pin.ref, pin.commit, *pin.files.values()))
        assert len(list(edited_files(project))) == sum(len(pin.files) for pin in pins.values())


def test_a_later_version_asks_for_an_upgrade(project):
    save(project, "version: 2\nregistries: {}\n")
    with pytest.raises(SpecError, match="upgrade council-flow") as raised:
        read_lock(project)
    assert len(raised.value.diagnostics) == 1


PATHS = st.lists(st.sampled_from(["a", "..", "/", "\\", ".", "\0", "~", "C:"]), min_size=1, max_size=4).map(
    "".join
)


@settings(max_examples=80)
@given(name=st.just("a") | PATHS, file=PATHS)
def test_no_name_in_it_leads_outside_the_vendored_folder(project, name, file):
    save(
        project, lock_text({name: Pin("u", "main", "1" * 40, {f"../../../{file}": "a" * 64, file: "a" * 64})})
    )
    (project / "a").write_text("The project's own.")
    if set(name) != {"a"}:
        with pytest.raises(SpecError, match="cannot be an id"):
            read_lock(project)
    else:
        assert [" was deleted " in each.message for each in edited_files(project)] == [True, True]


@pytest.mark.parametrize("link", [LOCK, LOCK.parent])
def test_a_lock_file_is_not_read_through_a_link_that_leads_outside(project, tmp_path_factory, link):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    save(elsewhere, lock_text({}))
    (project / link).parent.mkdir(parents=True)
    (project / link).symlink_to(elsewhere / link)
    with pytest.raises(SpecError, match="outside-project"):
        read_lock(project)
