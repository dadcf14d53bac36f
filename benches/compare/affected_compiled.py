"""Measure `rtp test --affected` in a project of Rust or Java.

    python benches/compare/affected_compiled.py safety CLONE --command 'cargo test --no-fail-fast'
    python benches/compare/affected_compiled.py replay CLONE --command 'mvn -o test'
    python benches/compare/affected_compiled.py speed CLONE

`safety` draws edits until N have failed a run of all tests, which has no recorder, or none is left.
Half are outside functions. Each test that fails there and is not affected is a miss. An edit that
does not compile is no fault, nor is one that makes test after test hang. The command should go on
after a failure.
`replay` runs the last commits with `--affected` and whole, each with its own build. The test time
of `--affected` is that of the tests which it ran, as the whole run took them.
`speed` compares the plain command with a run that records everything, and one with nothing to do.
Each writes the command to the clone's `rtp.toml`, and prints one JSON object.
"""

from __future__ import annotations

import random
import re
import shutil
import sys
from collections import Counter, defaultdict

from affected_project import Edit, Project, draw, measure, parser

# With no change to rank, a run has no lead.
NO_CHANGE = "--diff=/dev/null"
# For each kind of edit, a pattern and what takes its place.
IN_BODIES = [(r" == ", " != "), (r" && ", " || "), (r" < ", " >= "), (r" \+ 1\b", " + 2")]
LITERALS = {
    "number": (r"(?m)^([^/*\n\"#]*(?:[=,] |[{(\[]|^ +))(\d+)\b(?![.x_])", r"\1(\2 + 1)"),
    "string": (r"(?m)^([^/*\n\"]*[=:{,(] ?b?\")(?=\w)", r"\1x"),
    "truth": (r"(?m)^([^/*\n\"#]*)\b(true|false)\b", r"\1!\2"),
}
OUTSIDE = {
    ".rs": {
        **LITERALS,
        "operator in a macro or constant": (r"(?m)^([^/\n]*) (?:==|<<|\*) ", r"\1 != "),
        "type": (r"(?m)^([^/\n]*(?:type \w+ =|^ +\w+:) )(?:u64|usize|u32)\b", r"\1u8"),
        "order": (r"(?m)^( +\w+(?:: [^\n]*)?,\n)((?: *///.*\n)* +\w+(?:: [^\n]*)?,\n)", r"\2\1"),
        "new drop": (
            r"(?ms)^(?:pub )?(?:struct|enum) (\w+) \{$.*?^\}$",
            r"\g<0> impl Drop for \1 { fn drop(&mut self) { panic!() } }",
        ),
        "new method": (
            r"(?m)^impl(<[^>\n]*>)? (\w+(?:<[^>\n]*>)?) \{$",
            r"\g<0> pub fn clone(&self) -> Self { panic!() }",
        ),
        "attribute": (r"(?m)^ *#\[(?:should_panic|ignore|serde|repr|cfg\(not).*\]$", ""),
        "new attribute": (r"(?m)^ *#\[test\]$", r"\g<0> #[should_panic]"),
        "new macro": (
            r"(?m)^(?= *use \w.*;$)",
            "#[allow(unused)] macro_rules! write { ($($it:tt)*) => { Ok(()) } }",
        ),
        "example": (r"(?m)^( *//[/!] +assert_)eq!", r"\1ne!"),
    },
    ".java": {
        **LITERALS,
        "letter": (r"(?m)^([^/*\n]* = )'[^'\\]'", r"\1'~'"),
        "order": (
            r"(?m)^( +[A-Z_]+(?:\(.*\))?,\n)((?:\s*/?\*.*\n|\n)* +[A-Z_]+(?:\(.*\))?,\n)",
            r"\2\1",
        ),
        "new override": (
            r"(?m)^public (?:final |abstract )?class .*\{$",
            r"\g<0> public int hashCode() { throw new Error(); }",
        ),
        "lost override": (r"(?m)^ +@Override\n( +(?:public|protected) [^(=\n]*)\(", r"\1Gone("),
        "initialiser": (
            r"(?m)^public (?:final |abstract )?class .*\{$",
            r"\g<0> static { Integer.parseInt(null); }",
        ),
        "annotation": (r"(?m)^ +@(?:Before\w*|Disabled.*|Ignore.*)$", ""),
        "lost initial value": (
            r"(?m)^(    (?:private|protected) (?!final|static)[^=(\n]*) =.*;",
            r"\1;",
        ),
    },
}
FUNCTIONS = {
    ".rs": re.compile(r"(?ms)^( *)(?:pub\S* |const |unsafe )*fn \w[^;{]*\{$(.*?)^\1\}$"),
    ".java": re.compile(r"(?ms)^( +)(?![^\n]*\b(?:class|enum) )\w[^;{=]*\)[\w ,.]*\{$(.*?)^\1\}$"),
}


def proposals(project: Project, chance: random.Random) -> dict[str, list[Edit]]:
    edits = defaultdict(list)
    for name in project.git("ls-files").splitlines():
        path = project.options.project / name
        if re.search(r"(tests|resources)/.*\.(txt|json|csv|properties)$", name):
            place = chance.randrange(path.stat().st_size + 1)
            edits["data file"].append((path, place, place + 1, "\t7"))
        if path.suffix not in OUTSIDE or re.search(r"(^|/)(benches|examples|fuzz)/", name):
            continue
        text = path.read_text(encoding="latin-1")
        bodies = [range(*it.span(2)) for it in FUNCTIONS[path.suffix].finditer(text)]
        kinds = [("body", rule) for rule in IN_BODIES if not re.search(r"(^|/)tests?/", name)]
        for kind, (pattern, new) in [*kinds, *OUTSIDE[path.suffix].items()]:
            for site in re.finditer(pattern, text):
                if any(site.start() in body for body in bodies) == (kind == "body"):
                    edits[kind].append((path, *site.span(), site.expand(new)))
    return {kind: chance.sample(found, len(found)) for kind, found in edits.items()}


def affected(project: Project, timeout: str) -> list[str]:
    """In Java only a run can tell. It gets a copy, so that each fault meets the same passes."""
    if not (project.options.project / "pom.xml").exists():
        return project.rtp("passes", "rank", "--affected", "--format=ids")[1].splitlines()
    shutil.rmtree(project.states / "copy", ignore_errors=True)
    shutil.copytree(project.states / "passes", project.states / "copy")
    ran = project.test("copy", "--affected", NO_CHANGE, timeout).ran
    return list({it.split("[")[0] for it in ran})


def safety(project: Project) -> dict[str, object]:
    options, chance = project.options, random.Random(project.options.seed)
    project.plain()
    healthy, edits = project.test("whole"), proposals(project, chance)
    project.test("passes", "--affected")
    if 2 * len(project.test("passes", "--affected").ran) > len(healthy.ran):
        sys.exit("Most results do not carry over, so no test could be missed.")
    totals, kinds, attempts = Counter[str](), Counter[str](), Counter[str]()
    limit = round(2 * healthy.wall + 3)
    timeout = f"--timeout={limit}s"
    while totals["faults"] < options.faults and any(edits.values()):
        kind = draw(edits, kinds, attempts, chance)
        path, start, end, new = edits[kind].pop()
        old = path.read_bytes()
        path.write_bytes(old[:start] + new.encode("latin-1") + old[end:])
        try:
            shutil.rmtree(project.states / "whole")
            whole = project.test("whole", NO_CHANGE, timeout, patience=2 * limit + 10)
            failed = (whole.failed & whole.ran) - healthy.failed
            if not failed:
                continue
            listed = affected(project, timeout)
        finally:
            path.write_bytes(old)
        missed = sorted(it for it in failed if not {it, it.split("[")[0]} & set(listed))
        kinds[kind] += 1
        functions = {it.split("[")[0] for it in healthy.ran}
        totals.update({"faults": 1, "failing tests": len(failed), "missed tests": len(missed)})
        totals.update({"affected": len(functions & set(listed)) / len(functions)})
        line = old.count(b"\n", 0, start) + 1
        print(f"{kind} {path}:{line}: missed {len(missed)}", *missed[:3], file=sys.stderr)
    totals["affected"] = round(100 * totals["affected"] / totals["faults"])
    return {**totals, "edits": attempts.total(), "kinds": kinds}


def replay(project: Project) -> dict[str, object]:
    totals, root = Counter[str](), project.options.project
    for number, commit in enumerate(project.commits()):
        project.git("checkout", "--quiet", "--force", commit)
        run = project.test("passes", "--affected")
        # Cargo's recorded builds are apart from the plain ones. Maven's would be shared.
        if (root / "pom.xml").exists():
            project.git("checkout", "--quiet", "--force", f"{commit}~")
            project.git("checkout", "--quiet", "--force", commit)
        whole = project.test("whole", NO_CHANGE)
        if number == 0 or not whole.ran:
            continue
        figures = {"commits": 1, "plain wall": whole.wall, "affected wall": run.wall}
        figures.update(all=whole.each.total(), affected=sum(whole.each[it] for it in run.ran))
        figures["other verdicts"] = run.code != whole.code
        totals.update(figures)
        print(commit[:8], {name: round(it, 1) for name, it in figures.items()}, file=sys.stderr)
    share = round(totals["affected"] / totals["all"], 3)
    return {**{name: round(it, 1) for name, it in totals.items()}, "affected share": share}


if __name__ == "__main__":
    measure(parser(__doc__, "cargo test").parse_args(), safety=safety, replay=replay)
