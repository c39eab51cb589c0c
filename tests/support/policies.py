"""Policies and suites from YAML text."""

from handrail.config.yaml import parse_yaml
from handrail.policy import compile_policy
from handrail.policy.load import check_own_names
from handrail.suite.load import compile_suite


def policy_from(text):
    policy = compile_policy(*parse_yaml(text, "policy.yaml"))
    check_own_names(policy)
    return policy


def suite_from(text):
    return compile_suite(*parse_yaml(text, "suite.yaml"))
