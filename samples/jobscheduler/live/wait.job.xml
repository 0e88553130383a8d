<job title="Looks for the file every minute, for half an hour" order="yes" stop_on_error="no">
    <script java_class="sos.scheduler.file.JobSchedulerExistsFile"/>
    <delay_order_after_setback setback_count="1" delay="00:01"/>
    <delay_order_after_setback setback_count="30" is_maximum="yes"/>
</job>
