allow:
  write: [../incoming, ../archive]
map_path:
  'd:\bookings': ..
