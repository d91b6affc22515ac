/* SPDX-License-Identifier: GPL-2.0 */
#define SZ_4K		0x1000
#define SZ_128K		0x20000
