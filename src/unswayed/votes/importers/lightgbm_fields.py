"""The parameters of LightGBM's estimator, and the keys of its text format, that we know."""

import re
from functools import cache
from typing import Any

import lightgbm

from unswayed.votes.importers import fields
from unswayed.votes.importers.copies import refuse
from unswayed.votes.importers.fields import names

_FORMATS = ("v2", "v3", "v4")
_NEEDED_IN_HEADER = names("max_feature_idx num_class tree version")
_HEADER = _NEEDED_IN_HEADER | names(
    "average_output feature_infos feature_names label_index monotone_constraints "
    "num_tree_per_iteration objective tree_sizes"
)
_OBJECTIVE = names("num_class sigmoid")
_NEEDED_IN_TREES = names(
    "decision_type leaf_value left_child num_cat num_leaves right_child split_feature threshold "
    "Tree"
)
_TREES = _NEEDED_IN_TREES | names(
    "cat_boundaries cat_threshold internal_count internal_value internal_weight is_linear "
    "leaf_count leaf_weight shrinkage split_gain"
)
_ESTIMATOR = names(
    "boosting_type class_weight colsample_bytree fitted_ importance_type learning_rate max_depth "
    "min_child_samples min_child_weight min_split_gain n_estimators n_jobs num_leaves objective "
    "random_state reg_alpha reg_lambda silent subsample subsample_for_bin subsample_freq "
    "_best_iteration _best_score _Booster _class_map _class_weight _classes _evals_result "
    "_fitted_with_feature_names _le _metadata_request _n_classes _n_features _n_features_in "
    "_objective _other_params"
)
# These change what `predict` returns, or which trees it uses.
_PREDICTION = names(
    "num_iteration_predict pred_early_stop predict_contrib predict_leaf_index predict_raw_score "
    "start_iteration_predict"
)
_OFF = ("none", "false", "0", "-1")
# These act only through the trees that they lead to, or on speed and logging.
_TRAINING = names(
    "alpha auc_mu_weights bagging_by_query bagging_fraction bagging_freq bagging_seed "
    "bin_construct_sample_cnt boost_from_average boosting cat_l2 cat_smooth categorical_feature "
    "cegb_penalty_feature_coupled cegb_penalty_feature_lazy cegb_penalty_split cegb_tradeoff "
    "config convert_model convert_model_language data data_random_seed data_sample_strategy "
    "deterministic device_type drop_rate drop_seed early_stopping_min_delta early_stopping_round "
    "enable_bundle eval_at extra_seed extra_trees fair_c feature_contri feature_fraction "
    "feature_fraction_bynode feature_fraction_seed feature_pre_filter first_metric_only "
    "force_col_wise force_row_wise forcedbins_filename forcedsplits_filename gpu_device_id "
    "gpu_device_id_list gpu_platform_id gpu_use_dp group_column header histogram_pool_size "
    "ignore_column input_model interaction_constraints is_enable_sparse "
    "is_provide_training_metric is_unbalance label_column label_gain lambda_l1 lambda_l2 "
    "lambdarank_norm lambdarank_position_bias_regularization lambdarank_truncation_level "
    "learning_rate linear_lambda linear_tree local_listen_port machine_list_filename machines "
    "max_bin max_bin_by_feature max_cat_threshold max_cat_to_onehot max_delta_step max_depth "
    "max_drop metric metric_freq min_data_in_bin min_data_in_leaf min_data_per_group "
    "min_gain_to_split min_sum_hessian_in_leaf monotone_constraints monotone_constraints_method "
    "monotone_penalty multi_error_top_k neg_bagging_fraction num_class num_gpu "
    "num_grad_quant_bins num_iterations num_leaves num_machines num_threads objective "
    "objective_seed other_rate output_model output_result parser_config_file path_smooth "
    "poisson_max_delta_step pos_bagging_fraction pre_partition precise_float_parser "
    "pred_early_stop_freq pred_early_stop_margin predict_disable_shape_check "
    "quant_train_renew_leaf refit_decay_rate reg_sqrt save_binary saved_feature_importance_type "
    "scale_pos_weight seed sigmoid skip_drop snapshot_freq stochastic_rounding task time_out "
    "top_k top_rate tree_learner tweedie_variance_power two_round uniform_drop use_missing "
    "use_quantized_grad valid verbosity weight_column xgboost_dart_mode zero_as_missing"
)


def require_known_text(text: str, owner: str) -> None:
    """Check a model's header, its trees and the names of its parameters."""
    header, _, rest = text.partition("\nTree=")
    trees, _, settings = rest.partition("\nend of trees")
    entries = dict(line.partition("=")[::2] for line in header.splitlines() if line)
    fields.require_known(owner, entries, _HEADER, _NEEDED_IN_HEADER)
    if entries["version"] not in _FORMATS:
        refuse(owner, f"its format is {entries['version']}, and unswayed knows v2 to v4")
    fields.require_known(owner, re.findall(r" (\w+):", entries.get("objective", "")), _OBJECTIVE)
    keys = re.findall(r"\n([^=\n]+)", "\nTree=" + trees)
    fields.require_known(owner, keys, _TREES, _NEEDED_IN_TREES)
    if entries["version"] == "v4":  # the earlier ones list parameters that have since gone
        fields.require_known(owner, re.findall(r"\n\[(\w+):", settings), _TRAINING | _PREDICTION)


def require_known_estimator(model: Any) -> None:
    """The estimator passes its keyword parameters on to `predict`.

    LightGBM ignores those that it has no name for, so only the others have to be known.
    """
    owner, keywords = type(model).__name__, model.get_params()
    fields.require_known(owner, vars(model), _ESTIMATOR | model._other_params.keys())
    for keyword in sorted(keywords.keys() & _aliases().keys()):
        name, value = _aliases()[keyword], keywords[keyword]
        if name not in _PREDICTION:
            fields.require_known(owner, [name], _TRAINING)
        elif str(value).lower() not in _OFF:
            refuse(model, f"{keyword}={value} changes how `predict` uses the trees")


@cache
def _aliases() -> dict[str, str]:
    """Each spelling of a parameter that the installed LightGBM has, with its main name."""
    spellings = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    return {alias: name for name, aliases in spellings.items() for alias in aliases}
