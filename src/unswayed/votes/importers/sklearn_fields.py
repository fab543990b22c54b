"""The parameters and fitted attributes of scikit-learn's estimators that the importers know.

Each is either read, or has been found not to change `predict` in ways that the copy leaves out.
"""

from unswayed.votes.importers.fields import names

_EVERY_ESTIMATOR = (
    "feature_names_in_ n_features_in_ _callback_fit_ctx _metadata_request _parent_callback_ctx "
    "_skl_callbacks _skl_callbacks_to_teardown _sklearn_output_config"
)
_GROWTH = (
    "ccp_alpha criterion max_depth max_features max_leaf_nodes min_impurity_decrease "
    "min_samples_leaf min_samples_split min_weight_fraction_leaf"
)
_CATEGORIES = (
    "categorical_features is_categorical_ _categorical_counts _categorical_encoder _preprocessor"
)
_ENSEMBLE = (
    "classes_ estimator estimator_ estimator_params estimators_ n_classes_ n_estimators "
    "random_state"
)
# imbalanced-learn's subclasses resample in training, and predict as their parents do.
_SAMPLERS = (
    "base_sampler_ pipelines_ replacement samplers_ sampling_strategy _n_features "
    "_sampling_strategy"
)
_LINEAR = "class_weight classes_ coef_ fit_intercept intercept_"
_ENCODER = (
    "categories categories_ _default_to_infrequent_mappings _infrequent_enabled _infrequent_indices"
)

# By class: the groups above that it has, then its own.
_BY_CLASS = {
    "DecisionTreeClassifier DecisionTreeRegressor": (
        _GROWTH,
        _CATEGORIES,
        "class_weight classes_ max_features_ monotonic_cst n_classes_ n_outputs_ random_state "
        "splitter tree_",
    ),
    "RandomForestClassifier ExtraTreesClassifier": (
        _GROWTH,
        _CATEGORIES,
        _ENSEMBLE,
        _SAMPLERS,
        "bootstrap class_weight max_samples monotonic_cst n_jobs n_outputs_ "
        "oob_decision_function_ oob_score oob_score_ verbose warm_start _n_samples "
        "_n_samples_bootstrap _sample_weight",
    ),
    "GradientBoostingClassifier": (
        _GROWTH,
        _ENSEMBLE,
        "alpha init init_ learning_rate loss max_features_ n_estimators_ n_iter_no_change "
        "n_trees_per_iteration_ oob_improvement_ oob_score_ oob_scores_ subsample tol "
        "train_score_ validation_fraction verbose warm_start _loss _rng",
    ),
    "HistGradientBoostingClassifier": (
        "categorical_features class_weight classes_ do_early_stopping_ early_stopping "
        "interaction_cst is_categorical_ l2_regularization learning_rate loss max_bins max_depth "
        "max_features max_iter max_leaf_nodes min_samples_leaf monotonic_cst n_iter_no_change "
        "n_trees_per_iteration_ random_state scoring tol train_score_ validation_fraction "
        "validation_score_ verbose warm_start _baseline_prediction _bin_mapper "
        "_feature_subsample_rng _fitted_with_sw _in_fit _is_categorical_remapped _label_encoder "
        "_loss _n_features _predictors _preprocessor _random_seed _raw_predict _scorer "
        "_use_validation_data",
    ),
    "BaggingClassifier": (
        _ENSEMBLE,
        "bootstrap bootstrap_features estimators_features_ max_features max_samples n_jobs "
        "oob_decision_function_ oob_score oob_score_ verbose warm_start _max_features "
        "_max_samples _n_samples _sample_weight _seeds",
    ),
    "AdaBoostClassifier": (
        _ENSEMBLE,
        _SAMPLERS,
        "algorithm estimator_errors_ estimator_weights_ learning_rate",
    ),
    "DummyClassifier": (
        "class_prior_ classes_ constant n_classes_ n_outputs_ random_state sparse_output_ "
        "strategy _strategy",
    ),
    "LogisticRegression LogisticRegressionCV": (
        _LINEAR,
        "alpha alpha_ alphas alphas_ C C_ coefs_paths_ Cs Cs_ cv dual intercept_scaling l1_ratio "
        "l1_ratio_ l1_ratios l1_ratios_ max_iter multi_class n_iter_ n_jobs penalty random_state "
        "refit scores_ scoring solver solver_ tol use_legacy_attributes verbose warm_start _C_ "
        "_Cs_",
    ),
    "RidgeClassifier RidgeClassifierCV": (
        _LINEAR,
        "alpha alpha_ alpha_per_target alphas best_score_ copy_X cv cv_results_ gcv_mode max_iter "
        "n_iter_ positive random_state scoring solver solver_ store_cv_results store_cv_values "
        "tol _label_binarizer _store_cv_results",
    ),
    "BaseSGDClassifier": (
        _LINEAR,
        "alpha average C early_stopping epsilon eta0 l1_ratio learning_rate loss max_iter n_iter_ "
        "n_iter_no_change n_jobs offset_ penalty power_t random_state shuffle t_ tol "
        "validation_fraction verbose warm_start _average_coef _average_intercept "
        "_expanded_class_weight _loss_function_ _standard_coef _standard_intercept",
    ),
    "LinearSVC": (
        _LINEAR,
        "C dual intercept_scaling loss max_iter multi_class n_iter_ penalty random_state tol "
        "verbose",
    ),
    "SVC NuSVC": (
        "break_ties C cache_size class_weight class_weight_ classes_ coef0 "
        "decision_function_shape degree dual_coef_ epsilon fit_status_ gamma intercept_ kernel "
        "max_iter n_iter_ nu probability random_state shape_fit_ shrinking support_ "
        "support_vectors_ tol verbose _BaseLibSVM__Xfit _dual_coef_ _effective_probability _gamma "
        "_intercept_ _n_support _num_iter _probA _probB _sparse",
    ),
    "LinearDiscriminantAnalysis": (
        "classes_ coef_ covariance_ covariance_estimator explained_variance_ratio_ intercept_ "
        "means_ n_components priors priors_ scalings_ shrinkage solver store_covariance tol xbar_ "
        "_max_components _n_features_out",
    ),
    "StandardScaler": ("copy mean_ n_samples_seen_ scale_ var_ with_mean with_std",),
    "MinMaxScaler": (
        "clip copy data_max_ data_min_ data_range_ feature_range min_ n_samples_seen_ scale_",
    ),
    "MaxAbsScaler": ("clip copy max_abs_ n_samples_seen_ scale_",),
    "RobustScaler": (
        "center_ copy quantile_range scale_ unit_variance with_centering with_scaling",
    ),
    "OneHotEncoder": (
        _ENCODER,
        "drop drop_idx_ dtype feature_name_combiner handle_unknown max_categories min_frequency "
        "sparse_output _drop_idx_after_grouping _n_features_outs",
    ),
    "OrdinalEncoder": (
        _ENCODER,
        "dtype encoded_missing_value handle_unknown max_categories min_frequency unknown_value "
        "_missing_indices",
    ),
    "TargetEncoder": (
        _ENCODER,
        "classes_ cv encodings_ random_state shuffle smooth target_mean_ target_type target_type_",
    ),
    "SimpleImputer": (
        "add_indicator copy fill_value indicator_ keep_empty_features missing_values statistics_ "
        "strategy _fill_dtype _fit_dtype",
    ),
    "ColumnTransformer": (
        "force_int_remainder_cols n_jobs output_indices_ remainder sparse_output_ "
        "sparse_threshold transformer_weights transformers transformers_ verbose "
        "verbose_feature_names_out _columns _remainder _transformer_to_input_indices "
        "_transformers_feature_names_out",
    ),
    "FunctionTransformer": (
        "accept_sparse check_inverse feature_names_out func inv_kw_args inverse_func kw_args "
        "validate",
    ),
    "Pipeline": ("memory steps transform_input verbose",),
    "FrozenEstimator": ("estimator",),
}
ESTIMATORS = {
    kind: names(" ".join((_EVERY_ESTIMATOR, *groups)))
    for kinds, groups in _BY_CLASS.items()
    for kind in kinds.split()
}
# Bases that are meant to be extended. They use only `get_support` and `best_estimator_`.
OPEN_BASES = names("SelectorMixin BaseSearchCV")

TREE_STATE = names("max_depth node_count nodes values")
TREE_NODE = names(
    "feature impurity left_cat_bitset left_child missing_go_to_left n_node_samples right_child "
    "split_kind threshold weighted_n_node_samples"
)
HISTOGRAM_TREE = names("binned_left_cat_bitsets nodes raw_left_cat_bitsets")
HISTOGRAM_NODE = names(
    "bin_threshold bitset_idx count depth feature_idx gain is_categorical is_leaf left "
    "missing_go_to_left num_threshold right value"
)
