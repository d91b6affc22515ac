/* SPDX-License-Identifier: GPL-2.0 */
#define DECLARE_BITMAP(name, bits)	u64 name[(bits) / 64]
#define bitmap_zero(map, bits)		memset(map, 0, (bits) / 8)
