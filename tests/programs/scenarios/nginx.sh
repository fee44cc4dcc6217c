# shellcheck shell=bash disable=SC2086
configure() {
  cat >config <<END
user tester nogroup; pid $PWD/pid; worker_processes 2; daemon off; error_log stderr error;
events {}
http {
  access_log off; client_body_temp_path $PWD; proxy_temp_path $PWD; fastcgi_temp_path $PWD; uwsgi_temp_path $PWD;
  scgi_temp_path $PWD;
  server { listen 127.0.0.1:8080; return 200 "$1\n"; }
}
END
  # Only root may choose the workers' user.
  [ -z "$AS_CHOSEN" ] || sed -i 's/^user [^;]*;//' config
}
serves() { [ "$(curl --silent --noproxy '*' 127.0.0.1:8080)" = "$1" ]; }

configure first
$AS_CHOSEN $TRACE /usr/sbin/nginx -e stderr -c "$PWD/config" &
await serves first
echo served
configure second
kill -HUP $!
await serves second
echo reloaded
kill -QUIT $!
wait $!
