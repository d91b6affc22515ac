# SPDX-License-Identifier: GPL-2.0
"""What "make test-kernels" checks on this machine, with no guests."""
