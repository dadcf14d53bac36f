//! Settings: ours in `pyproject.toml` and `rtp.toml`, and pytest's in each file that it reads.

use crate::support::{FILE_ORDER, LEVY, NEW_TAX, Project};

fn with(path: &str, text: &str) -> Project {
    let project = Project::committed();
    project.write(path, text);
    project.commit();
    project.write("shop/tax.py", NEW_TAX);
    project
}

#[test]
fn settings_are_read_from_either_file_and_flags_win() {
    for (path, text) in [
        ("pyproject.toml", "[tool.rtp]\nscorer = \"file-order\"\n"),
        ("rtp.toml", "scorer = \"file-order\"\n"),
        ("rtp.toml", "\u{feff}scorer = \"file-order\"\r\n\r\n"),
    ] {
        let project = with(path, text);
        assert_eq!(project.ids(""), FILE_ORDER, "{text}");
        assert_eq!(project.ids("--scorer bm25")[0], LEVY, "{text}");
    }
}

#[test]
fn head_reads_the_settings_of_that_commit() {
    let project = with("rtp.toml", "scorer = \"file-order\"\n");
    project.commit();
    project.write("rtp.toml", "not TOML at all");
    assert_eq!(project.ids("--head HEAD"), FILE_ORDER);
}

#[test]
fn a_bad_setting_is_named_with_its_file() {
    with("pyproject.toml", "[tool.rtp]\nscorrer = \"bm25\"\n").rank("").refused("scorrer").saying("pyproject.toml");
    with("rtp.toml", "scorer = 25\n").rank("").refused("scorer").saying("rtp.toml");
    with("rtp.toml", "scorer = \"bm26\"\n").rank("").refused("bm26");
    with("rtp.toml", "scorer = \n").rank("").refused("rtp.toml");
}

#[test]
fn pytest_settings_are_read_from_every_file() {
    let ini = "testpaths = checks\npython_files = check_*.py\n    verify.py\npython_classes = Check\npython_functions = *_holds\nnorecursedirs = old*\n";
    let toml = "testpaths = [\"checks\"]\npython_files = [\"check_*.py\", \"verify.py\"]\npython_classes = [\"Check\"]\n\
                python_functions = [\"*_holds\"]\nnorecursedirs = [\"old*\"]\n";
    for (path, text) in [
        ("pytest.ini", format!("[pytest]\n{ini}")),
        ("pytest.ini", format!("\u{feff}[pytest]\n{ini}").replace('\n', "\r\n")),
        (".pytest.ini", format!("[pytest]\n{ini}")),
        ("tox.ini", format!("[tox]\nenvlist = py\n\n[pytest]\n{ini}")),
        ("setup.cfg", format!("[tool:pytest]\n{ini}")),
        ("pyproject.toml", format!("[tool.pytest.ini_options]\n{toml}")),
        ("pyproject.toml", format!("[tool.pytest]\n{toml}")),
        ("pytest.toml", format!("[pytest]\n{toml}")),
    ] {
        let project = with(path, &text);
        let tests = "def test_no(): pass\n\nclass CheckTax:\n    def levy_holds(self): pass\n";
        for file in
            ["checks/check_a.py", "checks/verify.py", "checks/test_b.py", "checks/older/check_c.py", "check_d.py"]
        {
            project.write(file, tests);
        }
        let expected = ["checks/check_a.py::CheckTax::levy_holds", "checks/verify.py::CheckTax::levy_holds"];
        assert_eq!(project.ids("--scorer file-order"), expected, "{text}");
    }
}
