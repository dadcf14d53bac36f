"""Under `--rtp-top 1`, the test that a change breaks runs, wherever that change is."""

UNITS = "def grams(kilos):\n    return kilos * 1000\n"
PARCEL = "from common.units import grams\n\ndef test_parcel():\n    assert grams(1) == 1000\n"


def only_failure(project):
    run = project.pytest("--rtp", "--rtp-top", "1")
    assert (run.code, run.warnings) == (1, [])
    return run


def test_a_source_above_the_current_folder(shop):
    (shop.root / "tests").mkdir()
    shop.write("pytest.ini", "[pytest]\nmarkers = slow\npythonpath = ..\n")
    shop.git("mv", "pytest.ini", "test_a.py", "test_b.py", "tests")
    shop.commit()
    shop.break_discount()
    shop.root /= "tests"
    assert only_failure(shop).ran == ["discount"]


def test_a_library_elsewhere_in_a_monorepo(shop):
    shop.write("services/api/test_zone.py", PARCEL)
    shop.write("pytest.ini", "[pytest]\nmarkers = slow\npythonpath = ../../libs\n")
    shop.git("mv", "pytest.ini", "shop.py", "test_a.py", "test_b.py", "services/api")
    shop.write("libs/common/units.py", UNITS)
    shop.commit()
    shop.edit("1000", "100", "libs/common/units.py")
    shop.root /= "services/api"
    assert only_failure(shop).ran == ["parcel"]


def test_a_file_in_a_submodule(shop):
    shop.write("../library/units.py", UNITS)
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Library"]):
        shop.git("-C", "../library", *arguments)
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "common")
    shop.commit(test_zone=PARCEL)
    shop.edit("1000", "100", "common/units.py")
    assert only_failure(shop).ran == ["parcel"]


def test_a_branch_beside_a_stray_file(shop):
    shop.git("branch", "-M", "main")
    shop.git("checkout", "-qb", "feature")
    shop.break_discount()
    shop.commit()
    shop.write("notes.txt", "greet by name, and weigh the shipping\n")
    run = only_failure(shop)
    assert run.ran == ["discount"]
    assert "rtp: the uncommitted work and the branch against main" in run.output

    # An edit that is not committed goes before the branch.
    shop.edit("weight * 2", "weight * 3")
    assert only_failure(shop).ran == ["shipping"]
