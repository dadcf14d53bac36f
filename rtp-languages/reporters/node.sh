#!/bin/sh
# Stands first on the PATH as `node`, and starts the next `node` there with rtp's hook. A script that sets NODE_OPTIONS,
# as in `NODE_OPTIONS=--experimental-vm-modules jest`, would otherwise drop the hook.
own=":${0%/*}:" rest=":$PATH:"
while [ "${rest#*"$own"}" != "$rest" ]; do
    rest="${rest%%"$own"*}:${rest#*"$own"}"
done
rest=${rest#:}
PATH=${rest%:}
case "$NODE_OPTIONS" in
*"$RTP_NODE_OPTION"*) ;;
*) export NODE_OPTIONS="$NODE_OPTIONS $RTP_NODE_OPTION" ;;
esac
# Node's permission model would refuse to load the hook, and end the process.
case " $* $NODE_OPTIONS " in
*" --permission "* | *" --experimental-permission "*)
    NODE_OPTIONS="${NODE_OPTIONS%%"$RTP_NODE_OPTION"*}${NODE_OPTIONS#*"$RTP_NODE_OPTION"}"
    ;;
esac
exec node "$@"
