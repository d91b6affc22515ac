# SPDX-License-Identifier: GPL-2.0
# The lab appends this to the module's Kbuild. Most of a build goes into parsing
# the same headers for each file, so those that the command line includes are
# precompiled. pch.h itself is empty: each file sees just what it would without it.

pch := $(obj)/generated-pch.h
pch_users := $(addprefix $(obj)/,$(rdma_ktest-y))

# This header cannot be included twice.
pch_flags = $(filter-out -include=%/compiler-version.h,$(subst -include ,-include=,$(c_flags)))

quiet_cmd_pch = PCH     $@
      cmd_pch = : >$(pch); $(CC) $(subst -include=,-include ,$(pch_flags)) -x c-header -o $@ $(pch)

targets += generated-pch.h.gch
$(pch).gch: private modname := rdma_ktest
$(pch).gch: private part-of-module := y
$(pch).gch: $(rkt_generated) FORCE
	$(call if_changed_dep,pch)

$(pch_users): $(pch).gch
$(pch_users) $(pch).gch: private basename_flags = -DKBUILD_BASENAME=KBUILD_MODNAME
$(pch_users): private NOSTDINC_FLAGS += -include $(pch) -Werror=invalid-pch
