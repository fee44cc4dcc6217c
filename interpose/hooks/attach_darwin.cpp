#include "interpose/hooks/attach.h"

namespace tracelens {

// No session there is one of `attach`.
void leave_attached_session() {}

}  // namespace tracelens
