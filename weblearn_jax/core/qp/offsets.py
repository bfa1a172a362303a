"""The exact bias: the primal objective minimised over its constant terms."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def best_offsets(
    shortfalls: Float[Array, " m"],
    labels: Float[Array, " m"],
    upper: Float[Array, " m"],
    floors: Float[Array, " k"],
    budgets: Float[Array, " k"],
    classes: Float[Array, " k"],
) -> Float[Array, " k+1"]:
    """The bias, then each slack function's constant. Ties give the middle of the optimal range.

    Averaging over free support vectors would be wrong here: rows under a slack function sit off
    the margin, and no other row need be free.

    The offsets act only through two numbers: `high`, which they add to each positive's margin,
    and `low`, which they take from each negative's. Both equal the bias while the constants rest
    on their floors, and pulling them apart has a fixed price a unit. So each is a weighted
    quantile of the shortfalls, found in one sort.

    Args:
        shortfalls: How far each row is from its margin before any offset.
        labels: 1, -1, or 0 for padding.
        upper: The price of each row's own slack; infinite if it has none.
        floors: The least constant that keeps each slack function non-negative.
        budgets: The price of each constant.
        classes: 1 where a slack function covers the positives alone, 2 where it covers all rows.
    """
    prices = budgets / classes
    price = jnp.min(prices, initial=jnp.inf)
    knots = labels * shortfalls - jnp.where(labels > 0, floors.sum(), -floors @ (classes - 1))
    # Any weight above the price acts as a hard constraint, so a finite one can stand in.
    knots, weights = jax.lax.sort((knots, labels * jnp.minimum(upper, 2 * price)), num_keys=1)
    passed, pushing_down = jnp.cumsum(jnp.maximum(jnp.stack([weights, -weights]), 0), axis=1)
    pushing_up = passed[-1] - passed

    # The objective's slopes in `high` and in `low` just past each knot. Both rise.
    slopes = jnp.stack(
        [
            jnp.minimum(price, pushing_down) - pushing_up,
            pushing_down - jnp.minimum(price, pushing_up),
        ]
    )
    flat = 1e-11 * jnp.minimum(price, jnp.minimum(passed[-1], pushing_down[-1]))
    ends = jnp.sum(slopes[:, None] < jnp.stack([-flat, flat])[:, None], axis=2)
    high, low = knots[ends].mean(axis=1)

    if not len(floors):
        return low[None]
    raised = jnp.where(jnp.arange(len(prices)) == jnp.argmin(prices), (high - low) / classes, 0)
    return jnp.concatenate([(high - raised.sum())[None], floors + raised])
