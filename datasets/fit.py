"""Fits `auto` to the datasets in WORK, and writes WORK/weights.toml and WORK/folds/PROJECT.toml.

Each file in `folds` has the weights and the cuts that were fitted without that project.
"""

import subprocess

from layout import PROJECTS, arguments_parser, datasets_in


def main() -> None:
    arguments = arguments_parser(__doc__).parse_args()
    work = arguments.work
    fitted = [each for each in datasets_in(work) if not PROJECTS[each[0]].get("only_checks")]
    # A project without recorded runs has no warm fold, so it must not take the number of one.
    fitted.sort(key=lambda each: not each[1].with_suffix(".states").exists())
    command = [arguments.rtp, "tune", "--from-scratch", "--hold-out", "projects", "--penalty", "5"]
    command += ["--among", "6,21", "--folds", work / "folds", "--output", work / "weights.toml"]
    for project, dataset in fitted:
        command += [dataset, "--clone", arguments.clones / project]
    subprocess.run(command, check=True)
    for number, project in enumerate(dict.fromkeys(project for project, _ in fitted), 1):
        (work / f"folds/without-{number}.toml").replace(work / f"folds/{project}.toml")


if __name__ == "__main__":
    main()
