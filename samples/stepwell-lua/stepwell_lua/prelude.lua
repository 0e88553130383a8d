local log, breathe = ...
python, null = nil, function() end

function print(...)
  local parts = table.pack(...)
  for n = 1, parts.n do parts[n] = tostring(parts[n]) end
  log("info", table.concat(parts, "\t"))
end

-- Python sees a timeout only while it runs.
debug.sethook(function() breathe() end, "", 100000)

local function with_line(problem)
  local text, level = tostring(problem), 2
  while debug.getinfo(level) and not text:find("^[^:]+%.lua:%d+:") do
    local frame = debug.getinfo(level, "Sl")
    if frame.source:find("^@") then text = frame.source:sub(2) .. ":" .. frame.currentline .. ": " .. text end
    level = level + 1
  end
  return text
end

return function(entry, ...)
  local ok, result = xpcall(entry, with_line, ...)
  return ok, result
end
