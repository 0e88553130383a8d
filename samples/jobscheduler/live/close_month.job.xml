<job order="yes" stop_on_error="no">
    <script language="shell">
        echo "bookings=$(wc -l &lt; "$SCHEDULER_PARAM_FILE")" > "$SCHEDULER_RETURN_VALUES"
    </script>
    <monitor name="month_end">
        <script language="java:javascript"><include live_file="last_working_day.js"/></script>
    </monitor>
</job>
