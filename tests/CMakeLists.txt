# The models come first: the table of devices asks them for their settings.
memseam_add_subdirectories(drivers)
include(devices.cmake)
memseam_add_subdirectories(.)
