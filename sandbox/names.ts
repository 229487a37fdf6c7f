/** The name of the cluster, and of its network, firewall and SSH key. */
export const CLUSTER = 'sandbox';
/** With embedded etcd, the hosts have this name and `-1`, `-2` and so on. */
export const CONTROL_PLANE_HOST = 'sandbox-control-plane';
/** Of the one control-plane host, or with embedded etcd, of the load balancer. */
export const JOIN_IP = '10.0.0.2';
export const API_PORT = 6443;
/** Only ever compared with what a machine's user data says. */
export const JOIN_ADDRESS = `https://${JOIN_IP}:${API_PORT}`;
