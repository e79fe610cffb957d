#include "core/values/launch.hpp"
