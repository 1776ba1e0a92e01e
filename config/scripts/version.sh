#!/usr/bin/env bash
# Print the version, from its one source.
sed -n 's/^version = "\(.*\)"$/\1/p' "$(dirname "$0")/../../pyproject.toml"
