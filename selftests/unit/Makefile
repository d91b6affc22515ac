# SPDX-License-Identifier: GPL-2.0
#
# make [O=dir] check. Each test_*.c is one cmocka program. SEED=n in the
# environment gives the property tests other inputs.
#
# The tool is linked as an archive, so a test can stand in for one of its files
# by defining all that the file exports.

src	:= $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
top	:= $(abspath $(src)/../..)
O	?= $(top)/build/unit
CFLAGS	?= -O1 -g
SANITIZE ?= -fsanitize=address,undefined -fno-sanitize-recover=all

include $(top)/tools/flags.mk

TESTS	:= $(patsubst $(src)/%.c,$(O)/%,$(sort $(wildcard $(src)/test_*.c)))
OBJS	:= $(patsubst $(TOOL_DIR)/%.c,$(O)/tools/%.o,$(filter-out %/main.c,$(TOOL_SRCS)))
COMPILE	= $(CC) $(TOOL_CFLAGS) -DTOP_DIR=\"$(top)\" $(CFLAGS) $(SANITIZE) -MMD -MP

all: $(TESTS)

check: $(TESTS)
	@failed=; for test in $^; do $$test || failed="$$failed $${test##*/}"; done; \
	test -z "$$failed" || { echo "failed:$$failed" >&2; exit 1; }

$(O)/tools/%.o: $(TOOL_DIR)/%.c $(TOOL_DIR)/flags.mk
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(O)/librdmactl.a: $(OBJS)
	$(RM) $@
	$(AR) qcs $@ $^

$(O)/test_%: $(src)/test_%.c $(O)/librdmactl.a
	$(COMPILE) $(LDFLAGS) -o $@ $< $(O)/librdmactl.a $(TOOL_LIBS) \
		$(shell $(PKG_CONFIG) --cflags --libs cmocka)

clean:
	$(RM) $(TESTS) $(TESTS:=.d) $(OBJS) $(OBJS:.o=.d) $(O)/librdmactl.a

-include $(OBJS:.o=.d) $(TESTS:=.d)

.PHONY: all check clean
