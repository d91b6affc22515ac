# SPDX-License-Identifier: GPL-2.0
#
# make O=DIR TOOL=DIR: link brisk from the objects of an rdmactl that was built in TOOL.

src	:= $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))

include $(src)/../../tools/flags.mk

OBJS	:= $(patsubst $(TOOL_DIR)/%.c,$(TOOL)/%.o,$(filter-out %/table.c,$(TOOL_SRCS)))
WRAPPED	:= watch_connecting watch_opened watch_finish
LIBS	:= $(shell $(PKG_CONFIG) --static --libs $(filter-out smartcols,$(TOOL_PKGS))) -lm

$(O)/brisk: $(src)/brisk.c $(OBJS)
	@mkdir -p $(@D)
	$(CC) $(TOOL_CFLAGS) $(CFLAGS) -Wno-missing-prototypes -static -s -o $@ $^ \
		$(WRAPPED:%=-Wl,--wrap=%) $(LIBS)
