> {"id": "0", "type": "get_state"}
! No session found matching '0b5c1d52-7a0e-4c39-9f55-3d1f0e6a8b47'
= 1
