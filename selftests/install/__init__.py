# SPDX-License-Identifier: GPL-2.0
"""The tests of "make test-install". Documentation/testing.md says what stands in for what."""
