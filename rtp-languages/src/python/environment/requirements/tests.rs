//! Each way of listing what tests need gives the lines that an installer should get.

use super::*;

fn wanted(files: &[(&str, &[u8])], declared: &[&str]) -> Wanted {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    find(root.path(), &declared.iter().map(|line| (*line).to_owned()).collect::<Vec<_>>())
}

#[test]
fn tox_gives_its_unconditional_lines_files_and_extras() {
    let tox = b"[tox]\nenvlist = py\n[testenv]\ncommands_pre =\n    [ -d build ]\n\
        extras = fast\ndeps =\n    -r{toxinidir}/lists/a.txt\n\
        \n    blinker  # signals: optional\n    lowest: six==1.0\n    examples/demo[test]\n\
        commands = pytest\n[testenv:docs]\ndeps = furo\n";
    let files: [(&str, &[u8]); 4] = [
        ("tox.ini", tox),
        ("lists/a.txt", b"-r b.txt\npytest==6.2.4 \\\n  --hash=sha256:00\n--index-url x\n"),
        ("lists/b.txt", b"-r a.txt\ngit+https://example.org/x.git#egg=x\nattrs\n"),
        ("requirements-dev.txt", b"ipython\n"),
    ];
    let found = wanted(&files, &["idna (<3)", "ujson ; extra == 'fast'", "furo; extra == \"docs\""]);
    assert_eq!(found.runtime, ["idna (<3)"]);
    assert_eq!(found.test, ["attrs", "blinker", "pytest==6.2.4", "ujson ; python_version >= '3'"]);
}

#[test]
fn dependency_groups_may_include_each_other() {
    let pyproject = br#"
        project.dependencies = ["click>=8"]
        [dependency-groups]
        tests = ["pytest", { include-group = "base" }]
        base = ["greenlet; python_version < '3.11'", { include-group = "tests" }]
        dev = ["ipython"]"#;
    let found = wanted(&[("pyproject.toml", pyproject)], &[]);
    assert_eq!(found.runtime, ["click>=8"]);
    assert_eq!(found.test, ["greenlet; python_version < '3.11'", "pytest"]);
}

#[test]
fn lists_for_developers_count_last_and_without_their_tools() {
    let pipfile = br#"
        dev-packages = { pytest = ">=2.8", sphinx = "*", flake8-docs = "*", mock = "*" }
        packages.e1839a8 = { path = ".", extras = ["socks"] }"#;
    let found = wanted(&[("Pipfile", pipfile)], &["PySocks ; extra == 'socks'"]);
    assert_eq!(found.test, ["PySocks ; python_version >= '3'", "mock", "pytest>=2.8"]);
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let text = "\u{feff}pytest<9\r\n-e .[socks]\r\ntrustme\r\n\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [text.as_bytes(), &utf16] {
        assert_eq!(wanted(&[("requirements.txt", content)], &[]).test, ["pytest<9", "trustme"]);
    }
}

#[test]
fn unpinning_keeps_extras_and_markers() {
    assert_eq!(unpinned("pytest>=2.8.0,<=3.10.1"), "pytest");
    assert_eq!(unpinned("a.b[c,d] (==1) ; os_name == 'nt'"), "a.b[c,d]; os_name == 'nt'");
}

#[test]
fn pins_give_way_one_step_at_a_time() {
    let tried = attempts(&["mock==1".to_owned(), "pytest<=3.10".to_owned()], true);
    let tried: Vec<String> = tried.iter().map(|lines| lines.join(" ")).collect();
    assert_eq!(tried, ["mock==1 pytest<=3.10", "mock==1 pytest<5", "mock==1", "mock"]);
}

#[test]
fn a_project_that_does_not_build_is_read_as_far_as_it_is_plain() {
    let script =
        b"setup(\n install_requires = [\n  'a[b]>=1',  # it's needed\n  \"c; os_name == 'nt'\",\n ], name='x')";
    let found = wanted(&[("setup.py", script), ("setup.cfg", b"[options]\ninstall_requires =\n  d>2\n")], &[]);
    assert_eq!(found.runtime, ["a[b]>=1", "c; os_name == 'nt'", "d>2"]);
}
