// Made from src/kernels by `make generated`. Do not edit it.
#pragma once
#include <memseam/memseam.h>
extern const seam_kernel_desc sm_compare_kernel;
extern const seam_kernel_desc sm_convert_kernel;
extern const seam_kernel_desc sm_gather_kernel;
extern const seam_kernel_desc sm_groups_kernel;
extern const seam_kernel_desc sm_move_kernel;
extern const seam_kernel_desc sm_planes_kernel;
extern const seam_kernel_desc sm_sort_count_kernel;
extern const seam_kernel_desc sm_sort_scan_kernel;
extern const seam_kernel_desc sm_sort_scatter_kernel;
extern const seam_kernel_desc sm_stamp_kernel;
extern const seam_kernel_desc sm_unique_count_kernel;
extern const seam_kernel_desc sm_unique_pack_kernel;
