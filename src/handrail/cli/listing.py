"""handrail list"""

from handrail.cli.output import AsJson, console, print_json


def command(as_json: AsJson = False) -> None:
    """Show the built-in suites."""
    from handrail.report.terminal import new_table
    from handrail.suite import builtin_names, expand, load_suite
    from handrail.suite.catalog import builtin_path

    suites = {}
    for name in builtin_names():
        suite = load_suite(builtin_path(name))
        suites[name] = {
            "prompts": len(expand(suite)),
            "families": len({scenario.family for scenario in suite.scenarios}),
            "quick": len(expand(suite, {"subset": ["quick"]} if "quick" in suite.subsets else {})),
            "revision": suite.revision,
            "description": suite.description,
        }
    if as_json:
        print_json({"version": 1, "suites": suites, "studies": {}})
        return
    table = new_table("Suite", "Prompts", "Families", "Quick", "Revision", "What it tests")
    for name, row in suites.items():
        table.add_row(name, *map(str, row.values()))
    console().print(table)
