<job_chain title="Takes in the day's bookings, and closes the month">
    <job_chain_node state="wait" job="wait" error_state="error" on_error="setback"/>
    <job_chain_node state="close" job="close_month" error_state="error"/>
    <job_chain_node state="next" job="archive" error_state="error"/>
    <job_chain_node state="success"/>
    <job_chain_node state="error"/>
</job_chain>
