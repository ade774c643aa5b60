"""What the code of a cell sets and reads."""

import ast


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def names_set(node: ast.AST) -> set[str]:
    """The globals that it binds, or changes by an assignment or a list's or dict's method."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.alias(name, asname):
            return {asname or name.partition(".")[0]}
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return set()
        case ast.Name(name, ast.Store()):
            return {name}
        case ast.Subscript(value, ctx=ast.Store()) | ast.Attribute(value, ctx=ast.Store()):
            return names_in(value)
        case ast.Expr(ast.Call(ast.Attribute(value, "append" | "extend" | "update" | "add"))):
            return names_in(value)
    return set().union(*map(names_set, ast.iter_child_nodes(node)))
