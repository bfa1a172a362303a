"""Looking inside traced programs, for properties that a CPU's results cannot show."""

import jax

try:
    from jax.extend.core import jaxprs_in_params
except ImportError:  # Its place in the oldest JAX that we support.
    from jax.core import jaxprs_in_params


def equations(function, *arguments):
    """Every equation of the traced function, at any depth."""

    def walk(jaxpr):
        for equation in jaxpr.eqns:
            yield equation
            for inner in jaxprs_in_params(equation.params):
                yield from walk(inner)

    return list(walk(jax.make_jaxpr(function)(*arguments).jaxpr))


def precisions(function, *arguments):
    """The names of the precisions that its matrix products ask for."""
    products = (e for e in equations(function, *arguments) if e.primitive.name == "dot_general")
    return {str(p.params["precision"] and p.params["precision"][0].name) for p in products}
