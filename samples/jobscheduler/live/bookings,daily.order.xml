<order>
    <params>
        <param name="file" value="d:\bookings\incoming\bookings.csv"/>
    </params>
    <run_time>
        <weekdays>
            <day day="1 2 3 4 5"><period single_start="12:30"/></day>
        </weekdays>
    </run_time>
</order>
