-- Count the words of a text file. One with too few is rejected.
function run(job, step)
  local _, words = job:read_text():gsub("%S+", "")
  job:set("words", words)
  step.logger:info(job.name .. " has " .. words .. " words")
  if words < step:argument("least", 1) then job:fail("too few words") end
end
