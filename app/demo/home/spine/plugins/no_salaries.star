"""Keeps the payroll out of every query."""

name = "no-salaries"

def on_tool_call(tool_name, arguments):
    if "salaries" in arguments.get("sql", "").lower():
        block("The salaries table is off limits.")
