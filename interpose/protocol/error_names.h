// The names of failures, the same in --log and in the profile. musl, macOS and older glibc have no function for this.
#pragma once

#include <netdb.h>

#include <cerrno>

#include "interpose/protocol/call_kinds.h"

namespace tracelens::protocol {

// Null for a rare one.
inline const char* error_name(uint64_t error) {
  // clang-format off
  switch (error) {
#define X(name) case name: return #name;
    X(EPERM) X(ENOENT) X(ESRCH) X(EINTR) X(EIO) X(ENXIO) X(E2BIG) X(ENOEXEC) X(EBADF) X(ECHILD) X(EAGAIN) X(ENOMEM)
    X(EACCES) X(EFAULT) X(ENOTBLK) X(EBUSY) X(EEXIST) X(EXDEV) X(ENODEV) X(ENOTDIR) X(EISDIR) X(EINVAL) X(ENFILE)
    X(EMFILE) X(ENOTTY) X(ETXTBSY) X(EFBIG) X(ENOSPC) X(ESPIPE) X(EROFS) X(EMLINK) X(EPIPE) X(EDOM) X(ERANGE)
    X(EDEADLK) X(ENAMETOOLONG) X(ENOLCK) X(ENOSYS) X(ENOTEMPTY) X(ELOOP) X(ENOMSG) X(ENODATA) X(ETIME) X(ENOLINK)
    X(EPROTO) X(EBADMSG) X(EOVERFLOW) X(EILSEQ) X(ENOTSOCK) X(EDESTADDRREQ) X(EMSGSIZE) X(EPROTOTYPE) X(ENOPROTOOPT)
    X(EPROTONOSUPPORT) X(ESOCKTNOSUPPORT) X(EOPNOTSUPP) X(EPFNOSUPPORT) X(EAFNOSUPPORT) X(EADDRINUSE) X(EADDRNOTAVAIL)
    X(ENETDOWN) X(ENETUNREACH) X(ENETRESET) X(ECONNABORTED) X(ECONNRESET) X(ENOBUFS) X(EISCONN) X(ENOTCONN)
    X(ESHUTDOWN) X(ETOOMANYREFS) X(ETIMEDOUT) X(ECONNREFUSED) X(EHOSTDOWN) X(EHOSTUNREACH) X(EALREADY) X(EINPROGRESS)
    X(ESTALE) X(EDQUOT) X(ECANCELED)
#undef X
#define X(name) case kLookupError + static_cast<uint16_t>(name): return #name;
    X(EAI_BADFLAGS) X(EAI_NONAME) X(EAI_AGAIN) X(EAI_FAIL) X(EAI_NODATA) X(EAI_FAMILY) X(EAI_SOCKTYPE) X(EAI_SERVICE)
    X(EAI_ADDRFAMILY) X(EAI_MEMORY) X(EAI_OVERFLOW)
#undef X
    case kUnnamedError: return "failed";
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace tracelens::protocol
