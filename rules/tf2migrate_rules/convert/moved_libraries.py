"""Names that numpy and SciPy have dropped since TF1's days."""

from tf2migrate.rule import Rule

rule = Rule(
    "moved-library-name",
    "This name was removed from its library.",
    "Old programs also break on numpy, SciPy and the standard library.",
)
rule.rename({f"numpy.{name}": name for name in ("float", "int", "complex", "object", "str")})
rule.rename(
    {
        f"scipy.sparse.linalg.eigen.arpack.{name}": f"import:scipy.sparse.linalg:{name}"
        for name in ("eigs", "eigsh")
    }
)
