"""Which of a search's arguments go to its splitter, and which to its scorer."""

from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from karush._scoring import make_scorer, takes_weights


class Routed(NamedTuple):
    splitter: dict[str, Any]
    scorer: dict[str, Any]


def _scorer_request(search: Any) -> Any:
    """A scorer takes the weights unless it, or for the default one the search, says otherwise."""
    scorer = make_scorer(search, search.scoring)
    request = get_routing_for_object(scorer)
    asked = (search._get_metadata_request() if search.scoring is None else request).score.requests
    if takes_weights(scorer):
        wanted = asked.get("sample_weight")
        request.score.add_request(param="sample_weight", alias=True if wanted is None else wanted)
    return request


def router_of(search: Any) -> Any:
    to_scorer = (
        MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    )
    to_splitter = MethodMapping().add(caller="fit", callee="split")
    return (
        MetadataRouter(owner=type(search).__name__)
        .add_self_request(search)
        .add(splitter=search.cv, method_mapping=to_splitter)
        .add(scorer=_scorer_request(search), method_mapping=to_scorer)
    )


def route(search: Any, method: str, **arguments: Any) -> Routed:
    given = {name: value for name, value in arguments.items() if value is not None}
    usual = {"sample_weight", "groups"} if method == "fit" else {"sample_weight"}
    if get_config()["enable_metadata_routing"]:
        router = router_of(search)
        unusual = {name: given[name] for name in given.keys() - usual}
        router.validate_metadata(method=method, params=unusual)
        routed = router.route_params(caller=method, params=given)
        splitter, scorer = dict(routed.splitter.get("split", {})), dict(routed.scorer.score)
    elif unknown := given.keys() - usual:
        raise TypeError(
            f"{method} takes {min(unknown)} only with scikit-learn's metadata routing on"
        )
    else:
        splitter, scorer = {}, {}
        if "sample_weight" in given and takes_weights(make_scorer(search, search.scoring)):
            scorer["sample_weight"] = given["sample_weight"]
    # A splitter of the user's own may use groups without requesting them.
    if "groups" in given:
        splitter.setdefault("groups", given["groups"])
    return Routed(splitter, scorer)
