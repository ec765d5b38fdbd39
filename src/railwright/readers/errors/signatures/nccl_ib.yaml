tool: NCCL
signatures:
  # Completions. A status is an ibv_wc_status.
  - kind: completion
    pattern: 'Got completion (?:from peer (?P<peer>[^\s<]+)?.{0,80}?)?with (?:error |status=(?:\w+\()?)(?P<status>\d+)(?:.*localGid ?(?P<gid>[0-9a-f:.]+))?(?:.* hca (?P<device>[\w.-]+))?'
    checked: true
    source: libnccl
  - kind: completion  # cut short, or wrapped
    pattern: 'Got completion from peer (?P<peer>[^\s<]+)?(?!.*with (?:error \d|status=))'
    checked: true
    source: libnccl
  - kind: completion  # the rest of one that a terminal wrapped before its status
    pattern: '^(?:with )?(?:error |status=(?:\w+\()?)?(?P<status>\d+)\)?,? opcode[ =]'
    after: '(?:(?P<host>[\w.-]+):\d+:\d+ \[.*)?Got completion(?!.*opcode)(?: from peer (?P<peer>[^\s<]+))?.*\Z'
    checked: true
    source: libnccl
  - kind: failover
    pattern: 'Got completion with error \(devIndex=\d+, wc->status=\(\w*\)(?P<status>\d+)'
    checked: true
    source: libnccl
  - kind: failover-failed
    pattern: ['The error is fatal \(.*\)\. Cannot continue', 'Fatal error\. Detected \d+ failed devices']
    role: consequence
    checked: true
    source: libnccl
  - kind: rdma-aftermath
    pattern:
      - 'Got CQE with error \(devIndex'
      - 'NET/IB: (?:\w+: )?Device \d+ marked as failed'
      - 'communicator encountered a fatal error \(detected in'
    role: consequence
    checked: true
    source: libnccl
  - kind: nccl-hint
    pattern: ['HINT: In many cases this error indicates', 'HINT: To confirm, ']
    role: harmless
    checked: true
    source: libnccl

  # Asynchronous events, in the words of libibverbs' ibv_event_type_str
  - kind: port-event
    pattern: '(?:(?P<device>[\w.-]+):(?P<port>\d+) )?Got (?:non-fatal )?async (?:error )?event ?: port error'
    checked: true
    source: libnccl; rdma-core 44
  - kind: adapter-event
    pattern: '(?:(?P<device>[\w.-]+):(?P<port>\d+) )?(?:Got )?async (?:fatal |error )?event ?: local catastrophic error'
    checked: true
    source: libnccl; rdma-core 44
  - kind: queue-event
    pattern:
      - '(?:(?P<device>[\w.-]+):\d+ )?async fatal event on [QC][PQ] .*: (?P<event>[\w ]+)'
      - '(?:(?P<device>[\w.-]+):\d+ )?Got async (?:error )?event ?: (?P<event>[\w ]*work queue[\w ]*|CQ error)'
    checked: true
    source: libnccl; rdma-core 44
  - kind: benign-event
    pattern: 'async (?:error )?event ?: (?:port active|client reregistration|(?:LID|P_Key|SM|GID table) change|communication established|send queue drained|last WQE reached|path migrated|SRQ limit reached)'
    role: harmless
    checked: true
    source: libnccl; rdma-core 44
  - kind: gid-changed
    pattern: ['NET/IB ?: (?P<device>[\w.-]+):\d+ GID table changed', 'GID table changed on (?P<device>[\w.-]+):']
    role: harmless
    checked: true
    source: libnccl

  # Calls of libibverbs
  - kind: pinning-failed
    pattern: 'Call to (?:ibv|mlx5dv)_(?:reg_\w+|create_qp|create_cq) failed(?: with error (?:Cannot allocate memory|Resource temporarily unavailable)|\W*$)'
    checked: true
    source: libnccl
  - kind: registration-failed
    pattern: 'Call to (?:ibv|mlx5dv)_reg_\w+ failed with error (?:Bad address|Invalid argument|Operation not supported|Protocol not supported)'
    checked: true
    source: libnccl
  - kind: gid-refused
    pattern: 'Call to ibv_modify_qp failed with (?:error |\d+ )(?:Invalid argument|No such device|No data available|Cannot assign requested address|Network is unreachable)(?!.*retrying)(?:.*on dev (?P<device>[\w.-]+))?(?:.*local GID index (?P<index>\d+), local GID (?P<gid>[0-9a-f:.]+))?'
    checked: true
    source: libnccl
  - kind: no-path
    pattern: 'Call to ibv_modify_qp failed with (?:error |\d+ )(?:Connection timed out|No route to host)(?!.*retrying)(?:.*on dev (?P<device>[\w.-]+))?(?:.*local GID index (?P<index>\d+), local GID (?P<gid>[0-9a-f:.]+))?(?:, remote GID (?P<peer>[0-9a-f:.]+))?'
    checked: true
    source: libnccl
  - kind: queue-pair-retry
    pattern: 'Call to ibv_modify_qp failed with \d+ (?:.*on dev (?P<device>[\w.-]+))?.*, retrying \d'
    role: harmless
    checked: true
    source: libnccl
  - kind: optional-call
    pattern: 'Call to (?:ibv_(?:query|set)_ece|ibv_query_port_speed|mlx5dv_get_data_direct_sysfs_path) failed with error '
    role: harmless
    checked: true
    source: libnccl
  - kind: verbs-call
    pattern: 'Call to ibv_(?P<call>\w+) failed(?! with error )'
    fallback: true
    test: Run `ibv_devinfo` and `ib_write_bw` where the job runs.
    checked: true
    source: libnccl
  - kind: queue-refused
    pattern: 'Call to ibv_create_(?:qp|cq) failed with error (?:Invalid argument|Operation not supported)'
    meaning: The adapter does not offer the queues that NCCL asks for, as with EFA or iWARP, or its provider does not match its driver.
    test: Set NCCL_IB_HCA to the adapters of the GPUs' fabric, and run `ib_write_bw` on one of them.
    origin: setup
    checked: true
    source: libnccl
  - kind: gid-type-unreadable
    pattern: 'NET/IB: (?:open|read) failed in ncclIbRoceGetVersionNum'
    checked: true
    source: libnccl

  # Devices
  - kind: device-not-opened
    pattern: ['Unable to open device (?P<device>[\w.-]+)', 'Call to ibv_open_device failed']
    checked: true
    source: libnccl
  - kind: no-libibverbs
    pattern: 'Failed to open libibverbs\.so'
    role: read-elsewhere
    checked: true
    source: libnccl
  - kind: mixed-link-types
    pattern:
      - 'Attempted to (?:connect|merge) incompatible devices'
      - 'Remote \w+ device is incompatible with the local'
      - 'Can''t merge net devices with different link_layer'
    checked: true
    source: libnccl
  - kind: unequal-merging
    pattern: 'Local mergedDev.* has a different number of devices'
    meaning: One host merges two ports into one device and its peer does not, so their lists of adapters differ.
    test: Compare the `NET/IB` lines of the two hosts, and run with NCCL_IB_MERGE_NICS=0.
    origin: setup
    checked: true
    source: libnccl
  - kind: rail-remark
    pattern: 'There are mismatched physical devices between local'
    role: harmless
    checked: true
    source: libnccl
