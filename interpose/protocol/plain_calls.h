// The rows of the function table whose hooks only watch, and are generated. call_kinds.h explains a row.
#pragma once

#include "interpose/protocol/call_kinds.h"

// clang-format off
#define TRACELENS_POSIX_CALLS(X) \
  X(getpid,               identity, "",       identifier) \
  X(getppid,              identity, "",       identifier) \
  X(getuid,               identity, "",       identifier) \
  X(geteuid,              identity, "",       identifier) \
  X(getgid,               identity, "",       identifier) \
  X(getegid,              identity, "",       identifier) \
  X(getpgrp,              identity, "",       identifier) \
  X(getpgid,              identity, "d",      integer) \
  X(getsid,               identity, "d",      integer) \
  X(getgroups,            identity, "dp",     integer) \
  X(waitid,               process,  "ddpx",   integer) \
  X(kill,                 process,  "dd",     integer) \
  X(killpg,               process,  "dd",     integer) \
  X(setsid,               process,  "",       integer) \
  X(setpgid,              process,  "dd",     integer) \
  X(pipe,                 process,  "P",      integer) \
  X(pclose,               process,  "F",      integer) \
  X(pthread_create,       process,  "pppp",   error_number) \
  X(open,                 file,     "sxO",    descriptor) \
  X(openat,               file,     "rsxO",   descriptor) \
  X(creat,                file,     "so",     descriptor) \
  X(mkstemp,              file,     "s",      descriptor) \
  X(mkostemp,             file,     "sx",     descriptor) \
  X(fopen,                file,     "ss",     stream) \
  X(freopen,              file,     "ssF",    stream) \
  X(fdopen,               file,     "ds",     pointer) \
  X(tmpfile,              file,     "",       stream) \
  X(opendir,              file,     "s",      folder) \
  X(fdopendir,            file,     "d",      pointer) \
  X(dup,                  file,     "i",      descriptor) \
  X(dup2,                 file,     "ic",     descriptor) \
  X(fcntl,                file,     "id",     control) \
  X(close,                file,     "c",      integer) \
  X(fclose,               file,     "F",      integer) \
  X(closedir,             file,     "D",      integer) \
  X(read,                 file,     "dpu",    bytes) \
  X(pread,                file,     "dpul",   bytes) \
  X(readv,                file,     "dpd",    bytes) \
  X(preadv,               file,     "dpdl",   bytes) \
  X(write,                file,     "dpu",    bytes) \
  X(pwrite,               file,     "dpul",   bytes) \
  X(writev,               file,     "dpd",    bytes) \
  X(pwritev,              file,     "dpdl",   bytes) \
  X(fread,                file,     "puuf",   items) \
  X(fwrite,               file,     "puuf",   items) \
  X(fflush,               file,     "p",      integer) \
  X(lseek,                file,     "dld",    length) \
  X(fsync,                file,     "d",      integer) \
  X(ftruncate,            file,     "dl",     integer) \
  X(flock,                file,     "dx",     integer) \
  X(stat,                 file,     "sp",     integer) \
  X(lstat,                file,     "sp",     integer) \
  X(fstat,                file,     "dp",     integer) \
  X(fstatat,              file,     "rspx",   integer) \
  X(access,               file,     "sx",     integer) \
  X(faccessat,            file,     "rsxx",   integer) \
  X(readlink,             file,     "spu",    length) \
  X(readlinkat,           file,     "rspu",   length) \
  X(mkdir,                file,     "so",     integer) \
  X(mkdirat,              file,     "rso",    integer) \
  X(rmdir,                file,     "s",      integer) \
  X(chdir,                file,     "s",      integer) \
  X(rename,               file,     "ss",     integer) \
  X(renameat,             file,     "rsrs",   integer) \
  X(unlink,               file,     "s",      integer) \
  X(unlinkat,             file,     "rsx",    integer) \
  X(remove,               file,     "s",      integer) \
  X(socket,               network,  "dxd",    descriptor) \
  X(socketpair,           network,  "dxdP",   integer) \
  X(bind,                 network,  "dad",    integer) \
  X(listen,               network,  "dd",     integer) \
  X(connect,              network,  "dad",    integer) \
  X(accept,               network,  "dAp",    descriptor) \
  X(shutdown,             network,  "dd",     integer) \
  X(send,                 network,  "dpux",   bytes) \
  X(sendto,               network,  "dpuxad", bytes) \
  X(sendmsg,              network,  "dmx",    bytes) \
  X(recv,                 network,  "dpuk",   bytes) \
  X(recvfrom,             network,  "dpukAp", bytes) \
  X(recvmsg,              network,  "dMk",    bytes) \
  X(getaddrinfo,          network,  "sspp",   lookup) \
  X(dlclose,              loader,   "p",      status)

// With the twins that large-file and fortified builds call, and the stat functions of glibc before 2.33.
#define TRACELENS_LINUX_CALLS(X) \
  X(gettid,               identity, "",       identifier) \
  X(getresuid,            identity, "ppp",    integer) \
  X(getresgid,            identity, "ppp",    integer) \
  X(pipe2,                process,  "Px",     integer) \
  X(open64,               file,     "sxO",    descriptor) \
  X(openat64,             file,     "rsxO",   descriptor) \
  X(__open_2,             file,     "sx",     descriptor) \
  X(__open64_2,           file,     "sx",     descriptor) \
  X(__openat_2,           file,     "rsx",    descriptor) \
  X(__openat64_2,         file,     "rsx",    descriptor) \
  X(creat64,              file,     "so",     descriptor) \
  X(mkstemp64,            file,     "s",      descriptor) \
  X(mkostemp64,           file,     "sx",     descriptor) \
  X(fopen64,              file,     "ss",     stream) \
  X(freopen64,            file,     "ssF",    stream) \
  X(tmpfile64,            file,     "",       stream) \
  X(memfd_create,         file,     "sx",     descriptor) \
  X(eventfd,              file,     "dx",     descriptor) \
  X(epoll_create,         file,     "d",      descriptor) \
  X(epoll_create1,        file,     "x",      descriptor) \
  X(timerfd_create,       file,     "dx",     descriptor) \
  X(inotify_init,         file,     "",       descriptor) \
  X(inotify_init1,        file,     "x",      descriptor) \
  X(dup3,                 file,     "icx",    descriptor) \
  X(fcntl64,              file,     "id",     control) \
  X(close_range,          file,     "Rdx",    integer) \
  X(closefrom,            file,     "R",      none) \
  X(__read_chk,           file,     "dpu",    bytes) \
  X(pread64,              file,     "dpul",   bytes) \
  X(__pread_chk,          file,     "dpul",   bytes) \
  X(__pread64_chk,        file,     "dpul",   bytes) \
  X(preadv64,             file,     "dpdl",   bytes) \
  X(preadv2,              file,     "dpdlx",  bytes) \
  X(preadv64v2,           file,     "dpdlx",  bytes) \
  X(pwrite64,             file,     "dpul",   bytes) \
  X(pwritev64,            file,     "dpdl",   bytes) \
  X(pwritev2,             file,     "dpdlx",  bytes) \
  X(pwritev64v2,          file,     "dpdlx",  bytes) \
  X(sendfile,             file,     "ddpu",   bytes) \
  X(sendfile64,           file,     "ddpu",   bytes) \
  X(copy_file_range,      file,     "dpdpux", bytes) \
  X(splice,               file,     "dpdpux", bytes) \
  X(__fread_chk,          file,     "puuuf",  items) \
  X(fread_unlocked,       file,     "puuf",   items) \
  X(__fread_unlocked_chk, file,     "puuuf",  items) \
  X(fwrite_unlocked,      file,     "puuf",   items) \
  X(lseek64,              file,     "dld",    length) \
  X(fdatasync,            file,     "d",      integer) \
  X(ftruncate64,          file,     "dl",     integer) \
  X(stat64,               file,     "sp",     integer) \
  X(lstat64,              file,     "sp",     integer) \
  X(fstat64,              file,     "dp",     integer) \
  X(fstatat64,            file,     "rspx",   integer) \
  X(statx,                file,     "rsxxp",  integer) \
  X(__xstat,              file,     "dsp",    integer) \
  X(__xstat64,            file,     "dsp",    integer) \
  X(__lxstat,             file,     "dsp",    integer) \
  X(__lxstat64,           file,     "dsp",    integer) \
  X(__fxstat,             file,     "ddp",    integer) \
  X(__fxstat64,           file,     "ddp",    integer) \
  X(__fxstatat,           file,     "drspx",  integer) \
  X(__fxstatat64,         file,     "drspx",  integer) \
  X(__readlink_chk,       file,     "spu",    length) \
  X(__readlinkat_chk,     file,     "rspu",   length) \
  X(renameat2,            file,     "rsrsx",  integer) \
  X(accept4,              network,  "dApx",   descriptor) \
  X(sendmmsg,             network,  "dpdx",   messages) \
  X(recvmmsg,             network,  "dpdkp",  messages) \
  X(__recv_chk,           network,  "dpuuk",  bytes)

// These take seven arguments, where the common hook passes on six.
#define TRACELENS_LINUX_WIDE_CALLS(X) \
  X(getnameinfo,          network,  "ad",     lookup) \
  X(__recvfrom_chk,       network,  "dpuukA", bytes)

// These look at their caller, or return twice. Their hooks are in assembly: they record first, and then jump.
#define TRACELENS_LINUX_JUMPED_CALLS(X) \
  X(vfork,                process,  "",       unseen) \
  X(dlopen,               loader,   "sx",     unseen) \
  X(dlmopen,              loader,   "lsx",    unseen)
// clang-format on

#ifdef __linux__
#define TRACELENS_WRAPPED_CALLS(X) TRACELENS_POSIX_CALLS(X) TRACELENS_LINUX_CALLS(X)
#define TRACELENS_PLAIN_CALLS(X) \
  TRACELENS_WRAPPED_CALLS(X) TRACELENS_LINUX_WIDE_CALLS(X) TRACELENS_LINUX_JUMPED_CALLS(X)
#else
#define TRACELENS_WRAPPED_CALLS(X) TRACELENS_POSIX_CALLS(X)
#define TRACELENS_PLAIN_CALLS(X) TRACELENS_WRAPPED_CALLS(X)
#endif
