"""Operators whose custom resources make pods. Each is one module, and one line here."""

from bayplan.platforms.operators import argo_rollouts, cloudnative_pg, kruise, longhorn, prometheus, strimzi, taught

DECLARATIONS = (
    argo_rollouts.DECLARATION,
    cloudnative_pg.DECLARATION,
    kruise.DECLARATION,
    longhorn.DECLARATION,
    prometheus.DECLARATION,
    strimzi.DECLARATION,
    taught.DECLARATION,
)
