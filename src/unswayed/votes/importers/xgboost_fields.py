"""The parameters of XGBoost's estimator, and the keys of its saved models, that we know."""

from collections.abc import Iterator
from typing import Any

from unswayed.votes.importers import fields
from unswayed.votes.importers.copies import refuse
from unswayed.votes.importers.fields import names

# `kwargs` go to training alone, so they act only through the saved model. The last lines are
# left by earlier versions in estimators that were pickled.
ESTIMATOR = names(
    "base_score booster callbacks colsample_bylevel colsample_bynode colsample_bytree device "
    "early_stopping_rounds enable_categorical eval_metric evals_result_ feature_types "
    "feature_weights gamma grow_policy importance_type interaction_constraints kwargs "
    "learning_rate max_bin max_cat_threshold max_cat_to_onehot max_delta_step max_depth "
    "max_leaves min_child_weight missing monotone_constraints multi_strategy n_classes_ "
    "n_estimators n_jobs num_parallel_tree objective random_state reg_alpha reg_lambda "
    "sampling_method scale_pos_weight subsample tree_method validate_parameters verbosity "
    "_Booster _metadata_request "
    "best_iteration best_ntree_limit best_score classes_ gpu_id predictor use_label_encoder _le"
)

# For each object of a saved model, by the key that holds it: its keys.
_KEYS = {
    "": "learner version",
    "learner": "attributes feature_names feature_types gradient_booster learner_model_param "
    "objective",
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "objective": "name reg_loss_param softmax_multiclass_param",
    "reg_loss_param": "scale_pos_weight",
    "softmax_multiclass_param": "num_class",
    "gradient_booster": "gbtree model name weight_drop",
    "gbtree": "model name",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "gbtree_model_param": "num_parallel_tree num_trees size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "enc": "offsets type utf8_bytes values",
    "trees": "base_weights categories categories_nodes categories_segments categories_sizes "
    "default_left id leaf_child_counts left_children loss_changes parents right_children "
    "split_conditions split_indices split_type sum_hessian tree_param",
    "tree_param": "num_deleted num_feature num_nodes size_leaf_vector",
}
_KNOWN = {holder: names(keys) for holder, keys in _KEYS.items()}
# What the importer reads, once the installed XGBoost has written the model anew.
_NEEDED = {
    "learner": names("gradient_booster learner_model_param objective"),
    "learner_model_param": names("num_class num_target"),
    "gradient_booster": names("name"),
    "model": names("iteration_indptr tree_info"),
    "cats": names("enc"),
    "trees": names(
        "categories categories_nodes categories_sizes default_left left_children right_children "
        "split_conditions split_indices split_type"
    ),
}
_FREE_FORM = "attributes"  # the user's notes, and the best round


def require_known_file(saved: dict[str, Any]) -> None:
    """Check a file's version and every key. XGBoost itself fills in what an old file lacks."""
    if tuple(saved["version"][:2]) > fields.VERSIONS["xgboost"][1]:
        fields.require_version("xgboost", ".".join(map(str, saved["version"])))
    for holder, members in _objects("", saved):
        fields.require_known("This XGBoost file", members, _KNOWN.get(holder, ()))


def require_known_dump(header: dict[str, Any], tree: dict[str, Any]) -> None:
    """Check what the installed XGBoost writes: all but the trees, and one of them."""
    for holder, members in *_objects("", header), *_objects("trees", tree):
        known, needed = _KNOWN.get(holder, ()), _NEEDED.get(holder, ())
        fields.require_known("This XGBoost model", members, known, needed)
    if (name := header["learner"]["gradient_booster"]["name"]) not in ("gbtree", "dart"):
        refuse("This XGBoost model", f"its booster is {name}, rather than gbtree or dart")


def listed_values(entry: dict[str, Any]) -> Any:
    """A column's categories: numbers, or the bytes of text, which version 3.5 keeps apart."""
    key = "utf8_bytes" if "utf8_bytes" in entry and "offsets" in entry else "values"
    fields.require_known("This XGBoost category list", entry, ("offsets", "type", key), [key])
    return entry[key]


def _objects(holder: str, value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(value, dict) and holder != _FREE_FORM:
        yield holder, value
        for key, member in value.items():
            yield from _objects(key, member)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for item in value:
            yield from _objects(holder, item)
