# shellcheck shell=bash disable=SC2086
mkdir /run/sshd
$AS_CHOSEN ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
cat >config <<END
ListenAddress 127.0.0.1:2222
HostKey $PWD/host_key
AuthorizedKeysFile $PWD/user_key.pub
PidFile $PWD/pid
StrictModes no
LogLevel ERROR
END
$AS_CHOSEN $TRACE /usr/sbin/sshd -D -e -f "$PWD/config" &
await test -s pid
for login in 1 2 3; do
  ssh -F none -p 2222 -i user_key -o BatchMode=yes -o LogLevel=ERROR -o StrictHostKeyChecking=no \
    -o UserKnownHostsFile=/dev/null tester@127.0.0.1 "echo login $login as \$(id -un)"
done
kill $!
wait $!
